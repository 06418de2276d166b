#!/usr/bin/env bash
# Times the client's commands, each on a small input and a large one, beside a baseline where there
# is one.
#
# usage: bench/fleet/run.sh PART...     bench/run.sh lists the parts.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/../../tools/environment.sh"
cd "$repository"
# shellcheck source=bench/fleet/fleet.sh
source bench/fleet/fleet.sh
# shellcheck source=bench/fleet/local.sh
source bench/fleet/local.sh
# shellcheck source=bench/fleet/inventories.sh
source bench/fleet/inventories.sh

for part; do
  declare -F "bench_$part" >/dev/null || { echo "there is no benchmark '$part'" >&2 && exit 2; }
done

gnu_time=$(environment bench)/bin/time
bazel build //:installation //bench/fleet:all >&2

work=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT
cp -rL bazel-bin/install/{bin,lib} bazel-bin/bench/fleet/{bare_client,load_server} "$work"
cd "$work"
hipvet=$work/bin/hipvet
ulimit -n "$(ulimit -Hn)"
export HIPVET_STATE_DIR=$work/state HIPVET_TLS_DIR=$work/pki/operator
"$hipvet" certs init --dir pki >/dev/null
"$hipvet" certs issue --dir pki --hosts localhost >/dev/null

heading() { printf '\n%-58s %9s %9s %9s\n' "$1" 'wall s' 'CPU s' 'peak MB'; }

# row NAME EXIT_CODE COMMAND...: a command that ends otherwise has not done the work.
row() {
  local name=$1 expected=$2 code=0 start=${EPOCHREALTIME/[.,]/} user system kilobytes
  shift 2
  "$gnu_time" -q -o time.txt -f '%U %S %M' "$@" >out.txt 2>err.txt || code=$?
  local micros=$((${EPOCHREALTIME/[.,]/} - start))
  if ((code != expected)); then
    echo "$name: exit code $code, not $expected" >&2
    tail -n 20 out.txt err.txt >&2
    return 1
  fi
  read -r user system kilobytes <time.txt
  local hundredths=$((10#${user/./} + 10#${system/./}))
  printf '%-58s %5d.%03d %6d.%02d %9d\n' "$name" $((micros / 1000000)) $((micros / 1000 % 1000)) \
    $((hundredths / 100)) $((hundredths % 100)) $((kilobytes / 1024))
}

for part; do "bench_$part"; done
