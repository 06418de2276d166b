# shellcheck shell=bash
# Sourced by the checks in this folder, which try the files in dist/ and deploy/ on the real thing.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/environment.sh"
cd "$repository"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

trap 'echo "FAILED at line $LINENO: $BASH_COMMAND" >&2' ERR

# Takes Debian packages, and the programs that are needed of them.
needs() {
  local packages=$1 program
  shift
  for program; do command -v "$program" >/dev/null || fail "no $program: apt install $packages"; done
}

((EUID == 0)) || fail "this check needs root"

# Prints the folder of a minimal Debian, made on first use. Takes its suite and more packages.
debian_root() {
  local root mirror
  root=$cache/debian-$1-$(git hash-object --stdin <<<"$2" | cut -c1-10)
  if [[ ! -e $root/.complete ]]; then
    needs debootstrap debootstrap
    rm -rf --one-file-system "$root"
    mirror=$(debian_mirror) || return
    unshare --mount debootstrap --variant=minbase --include="$2" "$1" "$root" "$mirror" >/dev/null || return
    rm "$root"/var/cache/apt/archives/*.deb
    touch "$root/.complete"
  fi
  echo "$root"
}

# Runs the script again with processes, mounts and a network of its own, which end with it. $work
# is then a new folder. A function named `prepare` runs first, while there is still a network.
isolate() {
  if [[ -z ${HIPVET_CHECK_FOLDER:-} ]]; then
    needs iproute2 ip
    work=$(mktemp -d)
    trap 'rm -rf --one-file-system "$work"' EXIT
    chmod 755 "$work"
    if declare -F prepare >/dev/null; then prepare; fi
    HIPVET_CHECK_FOLDER=$work unshare --net --mount --pid --ipc --uts --fork --kill-child \
      --mount-proc "tests/deploy/${0##*/}" "$@"
    exit
  fi
  work=$HIPVET_CHECK_FOLDER
  ip link set lo up
  mount -t tmpfs none /dev/shm
}

# Puts the tarball's programs on the PATH.
unpack() {
  mkdir "$work/hipvet"
  tar --extract --strip-components=1 --directory="$work/hipvet" \
    --file "dist/hipvet-$version-linux-x86_64.tar.gz" || fail "run ./dev package first"
  PATH=$work/hipvet/bin:$PATH
}

# Takes a description, an exit code and a command. The command's output is left in $work/output.
expect() {
  local what=$1 wanted=$2 code=0
  shift 2
  "$@" >"$work/latest" 2>&1 || code=$?
  mv "$work/latest" "$work/output"
  if ((code != wanted)); then
    tail -40 "$work/output" >&2
    fail "$what: exit code $code, not $wanted"
  fi
  echo "ok: $what"
}

# The last command's output matches an extended regular expression.
said() { grep -Eq -- "$1" "$work/output" || fail "no '$1' in: $(tail -40 "$work/output")"; }

eventually() {
  local deadline=$((SECONDS + 180))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.3
  done
}

listens() { [[ -n $(ss -Hltn "src $1") ]]; }
