# AMD's real runtime and compiler, for the tests only.
channels: [conda-forge]
dependencies:
  - hip-runtime-amd=6.3.3
