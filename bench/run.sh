#!/usr/bin/env bash
# Prints each benchmark beside its baseline.
#
# usage: ./dev bench [gpu|kernels|status|run|daemon|commands|inventories]...     (default all)
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/../tools/environment.sh"
cd "$repository"

bench_gpu() {
  bazel build //bench/gpu:hipvet-bare >&2
  package=$(mktemp -d)
  trap 'rm -rf "$package"' EXIT
  tar -xzf "$(deploy/package.sh --tarball)" -C "$package" --strip-components=1
  cp bazel-bin/bench/gpu/hipvet-bare "$package/bin"
  bench/gpu/run.sh "$package"
}

(($# > 0)) || set -- gpu kernels status run daemon commands inventories
fleet=()
for part; do
  case $part in
    gpu) bench_gpu ;;
    kernels) bazel run //bench/kernels:compile ;;
    *) fleet+=("$part") ;;
  esac
done
((${#fleet[@]} == 0)) || bench/fleet/run.sh "${fleet[@]}"
