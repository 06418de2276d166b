#!/usr/bin/env bash
# Makes the tarball, the .deb and the .rpm in dist/. With --tarball, only the first.
set -euo pipefail
if [[ $# -gt 1 || ${1:---tarball} != --tarball ]]; then
  echo "usage: ./dev package [--tarball]" >&2
  exit 2
fi
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/../tools/environment.sh"
cd "$repository"
# shellcheck source=deploy/packages/bundle.sh
source deploy/packages/bundle.sh
# shellcheck source=deploy/packages/formats.sh
source deploy/packages/formats.sh

umask 022
export LC_ALL=C
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p dist

bazel build //:installation
bundle=$work/hipvet-$version-linux-x86_64
make_bundle "$bundle"
make_tarball "$bundle"
if [[ $# == 0 ]]; then
  make_system_tree "$bundle" "$work/root"
  make_deb "$work/root"
  make_rpm "$work/root"
fi
