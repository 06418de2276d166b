{{- if .Values.job.enabled }}
{{- $name := printf "%s-%s-vet" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-vet
  labels: {{- include "hipvet.labels" (list . "job") | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "hipvet.labels" (list . "job") | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ .Release.Name }}-daemon], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "hipvet.labels" (list . "job") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-vet
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
