# For `promtool test rules`. Host a is well, and host b has everything wrong with it.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - {series: 'up{job="hipvet",instance="a"}', values: 1+0x2400}
      - {series: 'hipvet_verdict{instance="a",verdict="conformant"}', values: 1+0x2400}
      - {series: 'hipvet_verdict{instance="a",verdict="inconclusive"}', values: 0+0x2400}
      - {series: 'hipvet_verdict{instance="a",verdict="nonconformant"}', values: 0+0x2400}
      - {series: 'hipvet_gpu_verdict{instance="a",verdict="nonconformant"}', values: 0+0x2400}
      - {series: 'hipvet_verdict_timestamp_seconds{instance="a"}', values: 0+300x2400}
      - {series: 'hipvet_certificate_expiry_timestamp_seconds{instance="a"}', values: 9000000+0x2400}
      - {series: 'up{job="hipvet",instance="b"}', values: 0+0x2400}
      - {series: 'hipvet_verdict{instance="b",verdict="inconclusive"}', values: 1+0x2400}
      - {series: 'hipvet_verdict{instance="b",verdict="nonconformant"}', values: 1+0x2400}
      - {series: 'hipvet_gpu_verdict{instance="b",verdict="nonconformant"}', values: 1+0x2400}
      - {series: 'hipvet_gpu_quarantined{instance="b"}', values: 1+0x2400}
      - {series: 'hipvet_verdict_timestamp_seconds{instance="b"}', values: 1+0x2400}
      - {series: 'hipvet_certificate_expiry_timestamp_seconds{instance="b"}', values: 1000000+0x2400}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 8d
        exp_samples:
          - {labels: '{instance="b"}', value: 7}
