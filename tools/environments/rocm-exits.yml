# A broken installation for tests/deploy/: it ends the process inside its first compile.
channels: [conda-forge]
dependencies:
  - hip-runtime-amd=6.1.0
