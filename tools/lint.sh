#!/usr/bin/env bash
# Checks the format and style of all code. With --fix, reformats it and regenerates
# docs/scenarios.md instead.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"
cd "$repository"

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
# For the files that cannot read the version from common/version.h.
has_line() {
  grep -qxF "$2" "$1" && return
  echo "$1 lacks the line '$2'" >&2
  return 1
}

mapfile -t cpp < <(files '*.cc' '*.h' '*.cu')
mapfile -t starlark < <(files '*.bazel' '*.bzl' '*WORKSPACE')
mapfile -t shell < <(files | xargs grep -lE -d skip '^(#!.*\b(ba)?sh|# shellcheck shell=.*)$')

if [[ ${1:-} == --fix ]]; then
  "$tools/bin/clang-format" -i "${cpp[@]}"
  "$tools/bin/buildifier" -lint=fix "${starlark[@]}"
  "$tools/bin/buf" format --write proto
  bazel build //tools:scenarios_md
  cat bazel-bin/tools/scenarios.md >docs/scenarios.md
  exit
fi

"$tools/bin/clang-format" --dry-run --Werror "${cpp[@]}"
"$tools/bin/buildifier" -mode=check -lint=warn "${starlark[@]}"
"$tools/bin/buf" lint proto
"$tools/bin/buf" format --diff --exit-code proto
"$tools/bin/shellcheck" --external-sources "${shell[@]}"
has_line deploy/kubernetes/chart/Chart.yaml "version: $version"
has_line deploy/kubernetes/chart/Chart.yaml "appVersion: $version"
has_line deploy/ansible/roles/hipvet/defaults/main.yml "hipvet_version: $version"
has_line CHANGELOG.md "## $version"
bazel build --config=tidy //...
bazel build //tools:scenarios_md
diff docs/scenarios.md bazel-bin/tools/scenarios.md
