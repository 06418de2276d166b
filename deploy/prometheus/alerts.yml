# For the metrics of `hipvetd --metrics-listen`, scraped as the job `hipvet`.
groups:
  - name: hipvet
    rules:
      - alert: HipvetNonconformant
        expr: hipvet_verdict{verdict="nonconformant"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} failed its last job"

      - alert: HipvetGpuNonconformant
        # It stays when a later job passes on the host's other GPUs.
        expr: hipvet_gpu_verdict{verdict="nonconformant"} == 1
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} failed its last job"

      - alert: HipvetGpuQuarantined
        expr: hipvet_gpu_quarantined == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A worker on GPU {{ $labels.gpu }} of {{ $labels.instance }} cannot be killed"

      - alert: HipvetInconclusive
        # A busy GPU is inconclusive too, so it takes a long while.
        expr: hipvet_verdict{verdict="inconclusive"} == 1
        for: 3d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has had no conclusive job for three days"

      - alert: HipvetVerdictStale
        expr: time() - (hipvet_verdict_timestamp_seconds > 0) > 7 * 86400
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has not been vetted for a week"

      - alert: HipvetCertificateExpires
        expr: (hipvet_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within two weeks"

      - alert: HipvetDown
        expr: up{job="hipvet"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "hipvetd on {{ $labels.instance }} does not answer"
