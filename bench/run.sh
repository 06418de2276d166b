#!/usr/bin/env bash
# Prints each benchmark beside its baseline. Arguments choose parts: gpu, or those of fleet/run.sh.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/../tools/environment.sh"
cd "$repository"

if [[ $# == 0 || $1 == gpu ]]; then
  bazel build //bench/gpu:hipvet-bare >&2
  package=$(mktemp -d)
  trap 'rm -rf "$package"' EXIT
  tar -xzf "$(deploy/package.sh --tarball)" -C "$package" --strip-components=1
  cp bazel-bin/bench/gpu/hipvet-bare "$package/bin"
  bench/gpu/run.sh "$package"
fi
[[ ${1:-} == gpu ]] || bench/fleet/run.sh "$@"
