# For the checks in tests/deploy/ that ./dev test does not run.
channels: [conda-forge]
dependencies:
  - actionlint=1.7.12
  - ansible-core=2.20.3
  - check-jsonschema=0.35.0
  - etcd=3.4.16
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
