# shellcheck shell=bash
# Sourced by scripts that need the pinned environments or Bazel.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${HIPVET_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hipvet-build}
# shellcheck disable=SC2034 # For the scripts that source this one.
version=$(sed -n 's/.*kVersion = "\(.*\)";/\1/p' "$repository/common/version.h")

# Prints the folder of tools/environments/NAME.yml, creating it on first use. The folder is named
# after the file's contents, so a changed pin gets a new one.
environment() (
  local file=$repository/tools/environments/$1.yml prefix
  prefix=$cache/$1-$(git hash-object "$file" | cut -c1-10)
  # Two commands may be started side by side.
  mkdir -p "$cache" && exec 9>"$prefix.lock" && flock 9 || exit
  if [[ ! -e $prefix/.complete ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "micromamba is needed: install it as https://mamba.readthedocs.io describes" >&2
      return 2
    fi
    echo "Setting up $1 in $prefix" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --root-prefix "$cache/micromamba" --prefix "$prefix" \
      --override-channels --channel conda-forge --file "$file" >&2 || return
    touch "$prefix/.complete"
  fi
  echo "$prefix"
)

# Prints the address that this machine gets Debian's packages from.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands it.
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p
}

tools=$(environment tools) || exit
libraries=$(environment libraries) || exit

# Bazel's helper programs find their libraries only from inside its environment, and the
# package's own `bazel` wrapper splits arguments at spaces.
bazel() {
  local rocm
  rocm=$(environment rocm) || return
  HIPVET_TOOLS=$tools HIPVET_LIBRARIES=$libraries HIPVET_ROCM=$rocm JAVA_HOME=$tools/lib/jvm \
    "$tools/bin/bazel-real" --output_user_root="$tools/share/bazel" "$@"
}
