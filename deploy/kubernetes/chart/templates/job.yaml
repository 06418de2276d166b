{{- if .Values.job.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-vet-{{ .Release.Revision }}
  labels: {{- include "hipvet.labels" (list . "job") | nindent 4 }}
spec:
  # A failure that passes at the second try is still a failure.
  backoffLimit: 0
  # Helm never removes the Job of an upgrade that failed.
  ttlSecondsAfterFinished: 604800
  activeDeadlineSeconds: {{ int .Values.job.deadlineSeconds }}
  template:
    metadata:
      labels: {{- include "hipvet.labels" (list . "job") | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-vet
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext: {fsGroup: 65532}
      containers:
        - name: hipvet
          image: {{ include "hipvet.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [bash, -c, {{ .Files.Get "vet.sh" | toJson }}, vet]
          args:
            - --tls-dir=/etc/hipvet/tls
            - --tls-server-name={{ .Values.tls.serverName }}
            - --state-dir=/tmp/state
            {{- range .Values.job.arguments }}
            - {{ . | quote }}
            {{- end }}
          env:
            - {name: NODES, value: {{ include "hipvet.nodes" . | quote }}}
            - {name: DAEMONSET, value: {{ .Release.Name }}-daemon}
            - {name: ROLLOUT_SECONDS, value: {{ int .Values.job.rolloutSeconds | quote }}}
          securityContext: {{- include "hipvet.unprivileged" . | nindent 12 }}
          resources: {{ toJson .Values.job.resources }}
          volumeMounts:
            - {name: tls, mountPath: /etc/hipvet/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: {{ .Values.tls.clientSecret | quote }}, defaultMode: 288}
        - {name: tmp, emptyDir: {}}
{{- end }}
