#!/usr/bin/env bash
# Runs the tests. With --long, also the large ones, and then again under the sanitizers.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"
cd "$repository"

if [[ ${1:-} != --long ]]; then
  bazel test --test_tag_filters=-long //... "$@"
  exit
fi
shift
bazel test --config=long //... "$@"
bazel test --config=asan //... "$@"
bazel test --config=tsan --config=long //... "$@"
