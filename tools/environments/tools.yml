# Build and lint programs. Apart from libraries.yml because Bazel pins an older gRPC.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - buf=1.66.0
  - buildifier=8.5.1
  - clang-22=22.1
  - clang-tools=22.1.0
  - grpcurl=1.9.3
  - patchelf=0.19.2
  - shellcheck=0.11.0
