{{- define "hipvet.image" -}}
{{ required "image.repository must name your build of the Containerfile" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes the root context and a component's name. */}}
{{- define "hipvet.labels" -}}
app.kubernetes.io/name: hipvet
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "hipvet.unprivileged" -}}
runAsNonRoot: true
runAsUser: 65532
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* nodeSelector as the API's labelSelector. */}}
{{- define "hipvet.nodes" -}}
{{- $terms := list }}
{{- range $key, $value := .Values.nodeSelector }}
{{- $terms = append $terms (printf "%s=%s" $key (toString $value)) }}
{{- end }}
{{- join "," $terms }}
{{- end }}
