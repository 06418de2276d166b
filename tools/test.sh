#!/usr/bin/env bash
# Runs the tests.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"
cd "$repository"

bazel test //... "$@"
