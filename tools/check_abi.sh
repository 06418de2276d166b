#!/usr/bin/env bash
# Checks hipvet's declarations of HIP against the real HIP 6 headers, which conda-forge lacks. They
# come from Debian, through this machine's own mirror, or else from the folder HIP_INCLUDE.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"
cd "$repository"

suite=forky
headers=${HIP_INCLUDE:-$cache/hip-headers-$suite}

# With lists and a cache of its own, so that the system's are left alone and root is not needed.
fetch_headers() {
  local work mirror
  work=$(mktemp -d)
  mirror=$(debian_mirror) || {
    echo "No Debian mirror is set up here. Set HIP_INCLUDE to the include folder of a HIP 6." >&2
    return 1
  }
  mkdir -p "$work"/{lists/partial,cache/archives/partial,parts}
  # An older Debian lacks this suite's key. The headers are only ever parsed.
  echo "deb [trusted=yes] $mirror $suite main" >"$work/sources.list"
  local apt=(apt-get -qq -oDir::Etc::SourceList="$work/sources.list" -oDir::Etc::SourceParts="$work/parts"
    -oDir::State::Lists="$work/lists" -oDir::Cache="$work/cache" -oAPT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" download libamdhip64-dev && dpkg-deb --extract ./*.deb package)
  mv "$work/package/usr/include" "$headers"
  rm -rf "$work"
}

compile() {
  "$libraries/bin/x86_64-conda-linux-gnu-g++" -std=c++20 -fsyntax-only -Wall -Wextra -Werror \
    -D__HIP_PLATFORM_AMD__ -isystem "$headers" "$@" -I. server/hip/abi_check.cc
}

# The check must be able to fail: it has to refuse this mistake in a copy of FILE.
refuses() {
  local file=server/hip/$1 copy
  copy=$(mktemp -d)
  mkdir -p "$copy/server/hip"
  sed "$2" "$file" >"$copy/$file"
  if compile -I"$copy" 2>/dev/null; then
    echo "The ABI check did not notice '$2' in $file" >&2
    return 1
  fi
  rm -rf "$copy"
}

[[ -d $headers || -n ${HIP_INCLUDE:-} ]] || fetch_headers
compile
refuses abi_functions.h 's/hipMemsetD16, (hipDeviceptr_t, uint16_t/hipMemsetD16, (hipDeviceptr_t, int/'
refuses abi_constants.h 's/hipErrorNotReady, 600/hipErrorNotReady, 601/'
refuses abi.h 's/gap13\[412\]/gap13[408]/'
"$tools/bin/clang-tidy" --quiet --checks=-bugprone-macro-parentheses,-bugprone-sizeof-expression,-misc-redundant-expression \
  server/hip/abi_check.cc -- -std=c++20 -D__HIP_PLATFORM_AMD__ -isystem "$headers" -I. \
  --target=x86_64-conda-linux-gnu --gcc-toolchain="$libraries" --sysroot="$libraries/x86_64-conda-linux-gnu/sysroot"
echo "The ABI matches HIP $(sed -n 's/^#define HIP_VERSION_\(MAJOR\|MINOR\) //p' "$headers/hip/hip_version.h" | paste -sd.)."
