{{- with .Values.tls.issuer.name }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $.Release.Name }}-daemon
  labels: {{- include "hipvet.labels" (list $ "daemon") | nindent 4 }}
spec:
  secretName: {{ $.Values.tls.daemonSecret | quote }}
  commonName: {{ $.Values.tls.serverName | quote }}
  dnsNames: [{{ $.Values.tls.serverName | quote }}]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {{ toJson $.Values.tls.issuer }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $.Release.Name }}-client
  labels: {{- include "hipvet.labels" (list $ "job") | nindent 4 }}
spec:
  secretName: {{ $.Values.tls.clientSecret | quote }}
  commonName: {{ $.Release.Name }}-vet
  subject:
    organizationalUnits: [hipvet-operator]
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {{ toJson $.Values.tls.issuer }}
{{- end }}
