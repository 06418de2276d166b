{{- if .Values.job.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-vet-{{ .Release.Revision }}
  labels: {{- include "hipvet.labels" (list . "job") | nindent 4 }}
spec:
  # A failure that passes at the second try is still a failure.
  backoffLimit: 0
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
          # It lists nodes rather than pods, so that a node without a daemon cannot go unnoticed.
          command:
            - bash
            - -euc
            - |
              account=/var/run/secrets/kubernetes.io/serviceaccount
              api=$KUBERNETES_SERVICE_HOST
              [[ $api != *:* ]] || api=[$api]
              echo "Authorization: Bearer $(<"$account/token")" |
                curl --fail --silent --show-error --globoff --retry 3 --header @- \
                  --cacert "$account/ca.crt" --get --data-urlencode "labelSelector=$NODES" \
                  --output /tmp/nodes.json "https://$api:$KUBERNETES_SERVICE_PORT/api/v1/nodes"
              exec hipvet run --inventory /tmp/nodes.json "$@"
            - vet
          args:
            - --tls-dir=/etc/hipvet/tls
            - --tls-server-name={{ .Values.tls.serverName }}
            - --state-dir=/tmp/state
            {{- range .Values.job.arguments }}
            - {{ . | quote }}
            {{- end }}
          env:
            - {name: NODES, value: {{ include "hipvet.nodes" . | quote }}}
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
