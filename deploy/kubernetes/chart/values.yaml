image:
  # Where you pushed the image of ../Containerfile. Required.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The GPU nodes. It selects both where the daemon runs and what the Job vets, so the tolerations must
# cover these nodes' taints.
nodeSelector: {}

tolerations:
  - {key: amd.com/gpu, operator: Exists}
  - {key: nvidia.com/gpu, operator: Exists}

runtime:
  # Which runtime is tested:
  #   host    the ROCm under the node's hostFolders
  #   image   the one in runtime.image, for nodes that have only the driver
  #   nvidia  the node's NVIDIA driver, which the container toolkit brings in
  source: host
  # For `host`. They are mounted read-only at the same paths. /opt/rocm is a link by way of
  # /etc/alternatives: mounting that link itself would go on showing the release before an upgrade.
  hostFolders: [/opt, /etc/alternatives]
  # For `image`: a workload's image, with glibc 2.28 or later. hipvet is copied into it.
  image: ""
  # For `nvidia`, unless the toolkit is the cluster's default.
  runtimeClassName: ""

tls:
  # Secrets with ca.crt, tls.crt and tls.key. All daemons share one certificate, for serverName.
  daemonSecret: hipvet-daemon
  clientSecret: hipvet-client
  serverName: hipvet-daemon
  # With a name here, cert-manager fills both Secrets. The issuer must supply ca.crt, as CA issuers
  # do, and whoever may ask it for a certificate may start jobs.
  issuer:
    name: ""
    kind: Issuer

daemon:
  # Plain HTTP on the pod's address, with prometheus.io annotations. 0 for none.
  metricsPort: 0
  # More flags, such as [--expect-gpus=8] or [--rocm-path=/opt/rocm-6.4.1].
  arguments: []
  # The node's folder for the journal and compiled kernels.
  stateFolder: /var/lib/hipvet-kubernetes
  priorityClassName: ""
  # Ask for no GPU here. Cases fit themselves to a memory limit, if there is one.
  resources:
    requests: {cpu: 10m, memory: 64Mi}

job:
  # Vets the nodes at each install and upgrade of the release.
  enabled: true
  # For `hipvet run`.
  arguments: [--suite=quick, --wait-for-hosts=5m]
  # How long it waits for a changed DaemonSet to replace its pods. Past that, it cannot pass.
  rolloutSeconds: 900
  deadlineSeconds: 3600
  resources:
    requests: {cpu: 100m, memory: 128Mi}
