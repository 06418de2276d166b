# For ./dev package, unless it makes only the tarball.
channels: [conda-forge]
dependencies:
  - rpm-tools=4.20.1
