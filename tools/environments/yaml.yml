# The YAML parser, which is also Ansible's.
channels: [conda-forge]
dependencies:
  - yaml=0.2.5
