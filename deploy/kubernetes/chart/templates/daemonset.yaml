{{- $source := .Values.runtime.source }}
{{- if not (has $source (list "host" "image" "nvidia")) }}
{{- fail "runtime.source must be host, image or nvidia" }}
{{- end }}
{{- $folders := ternary .Values.runtime.hostFolders list (eq $source "host") }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-daemon
  labels: {{- include "hipvet.labels" (list . "daemon") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "hipvet.labels" (list . "daemon") | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {{- include "hipvet.labels" (list . "daemon") | nindent 8 }}
      {{- with .Values.daemon.metricsPort }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ . | quote }}
      {{- end }}
    spec:
      # To see who else uses a GPU. NVIDIA's driver hides the processes of other PID namespaces.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.runtime.runtimeClassName }}
      runtimeClassName: {{ . | quote }}
      {{- end }}
      {{- with .Values.daemon.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector:
        {{- range $key, $value := .Values.nodeSelector }}
        {{ $key | quote }}: {{ $value | quote }}
        {{- end }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- if eq $source "image" }}
      initContainers:
        - name: copy-hipvet
          image: {{ include "hipvet.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [cp, -R, /usr/lib/hipvet/bin, /usr/lib/hipvet/lib, /copy]
          securityContext: {{- include "hipvet.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: hipvet, mountPath: /copy}
      {{- end }}
      containers:
        - name: hipvetd
          {{- if eq $source "image" }}
          image: {{ required "runtime.image must name a workload's image" .Values.runtime.image | quote }}
          {{- else }}
          image: {{ include "hipvet.image" . | quote }}
          {{- end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/lib/hipvet/bin/hipvetd]
          args:
            - "--listen=[::]:7461"
            - --tls-dir=/etc/hipvet/tls
            - --state-dir=/var/lib/hipvet
            - --lock-dir=/run/hipvet/locks
            {{- with .Values.daemon.metricsPort }}
            - --metrics-listen=0.0.0.0:{{ . }}
            {{- end }}
            {{- range .Values.daemon.arguments }}
            - {{ . | quote }}
            {{- end }}
          env:
            # The runtimes keep caches there, and the rest of the image is read-only.
            - {name: HOME, value: /tmp}
            {{- if eq $source "nvidia" }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
            - {name: CUDA_DEVICE_ORDER, value: PCI_BUS_ID}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7461, hostPort: 7461}
            {{- with .Values.daemon.metricsPort }}
            - {name: metrics, containerPort: {{ . }}}
            {{- end }}
          securityContext:
            # The only way to open every GPU without taking one from the scheduler.
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          # These only ask whether it listens. A node with a broken GPU is where it is needed most.
          readinessProbe:
            tcpSocket: {port: grpc}
          livenessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 30
            failureThreshold: 5
          resources: {{ toJson .Values.daemon.resources }}
          volumeMounts:
            - {name: tls, mountPath: /etc/hipvet/tls, readOnly: true}
            - {name: state, mountPath: /var/lib/hipvet}
            - {name: locks, mountPath: /run/hipvet/locks}
            - {name: tmp, mountPath: /tmp}
            {{- if eq $source "image" }}
            - {name: hipvet, mountPath: /usr/lib/hipvet, readOnly: true}
            {{- end }}
            {{- range $index, $folder := $folders }}
            - name: host-{{ $index }}
              mountPath: {{ $folder | quote }}
              readOnly: true
              mountPropagation: HostToContainer
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: {{ .Values.tls.daemonSecret | quote }}, defaultMode: 256}
        - name: state
          hostPath: {path: {{ .Values.daemon.stateFolder | quote }}, type: DirectoryOrCreate}
        # One job to a GPU, with runs on the node itself too.
        - name: locks
          hostPath: {path: /dev/shm, type: Directory}
        - {name: tmp, emptyDir: {}}
        {{- if eq $source "image" }}
        - {name: hipvet, emptyDir: {}}
        {{- end }}
        {{- range $index, $folder := $folders }}
        - name: host-{{ $index }}
          hostPath: {path: {{ $folder | quote }}, type: Directory}
        {{- end }}
