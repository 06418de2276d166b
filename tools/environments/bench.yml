# What the fleet benchmarks measure with.
channels: [conda-forge]
dependencies:
  - time=1.9
