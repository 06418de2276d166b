# A broken installation for tests/deploy/: it aborts the process that calls it.
channels: [conda-forge]
dependencies:
  - hip-runtime-amd=6.0.2
