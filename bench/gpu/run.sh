#!/usr/bin/env bash
# Times hipvet on this machine's first GPU, each row beside its baseline. It needs no build tools.
#
# usage: bench/gpu/run.sh FOLDER    an unpacked package, with hipvet-bare added to its bin/
#
# With HIP_TESTS set to a Catch2 program of hip-tests' cases, it times those too.
set -euo pipefail
package=$(realpath "${1:?usage: bench/gpu/run.sh FOLDER}")
hipvet=$package/bin/hipvet
bare() { LD_LIBRARY_PATH=$package/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$package/bin/hipvet-bare" "$@"; }

if ! why=$(bare floor 2>&1); then
  echo "No GPU rows: $why"
  exit
fi

work=$(mktemp -d)
trap 'kill "${daemon:-}" 2>/dev/null || true; rm -rf "$work"' EXIT
cd "$work"
export HIPVET_STATE_DIR=$work/state HIPVET_TLS_DIR=$work/pki/operator
"$hipvet" certs init --dir pki >/dev/null
"$hipvet" certs issue --dir pki --hosts localhost >/dev/null
"$package/bin/hipvetd" --listen 127.0.0.1:17461 --tls-dir pki/hosts/localhost --state-dir daemon 2>log &
daemon=$!
until "$hipvet" runs --hosts localhost:17461 >/dev/null 2>&1; do kill -0 $daemon; done
vet() { "$hipvet" run --hosts localhost:17461 --devices 0 --quiet "$@"; }

# seconds TIMES COMMAND...: the median. A command that fails has not done the work.
seconds() {
  local times=$1 start
  shift
  for ((i = 0; i < times; i++)); do
    start=$EPOCHREALTIME
    "$@" >out.txt 2>&1 || { cat out.txt >&2 && kill $$; }
    echo "$start $EPOCHREALTIME"
  done | awk '{ print $2 - $1 }' | sort -n | sed -n "$((times / 2 + 1))p"
}

row() { awk -v n="$1" -v a="$2" -v b="$3" -v u="$4" -v w="$5" 'BEGIN { printf "%-34s %8.4g %-5s %8.4g  %5.2f  %s\n", n, a, u, b, a / b, w }'; }
measured() { awk -v c="$1" -v n="$2" '$3 == c && $4 == n { print $1 }' measured.txt; }
baseline() { awk -v n="$1" '$1 == n { print $2 }' bare.txt; }

# Their verdicts do not matter here, only their time.
hip_tests() { "$HIP_TESTS" "$1" || true; }
hip_tests_apart() { hip_tests_names | while read -r name; do hip_tests "$name"; done; }
hip_tests_names() { "$HIP_TESTS" --list-test-names-only 'Unit_*' || true; }

printf '%-34s %8s %-5s %8s  %5s\n' '' hipvet '' baseline ratio
first=$(seconds 1 vet)
quick=$(seconds 9 vet)
row quick "$quick" "$(seconds 9 bare floor)" s 'a process that opens the GPU and exits'
if [[ -n ${HIP_TESTS:-} ]]; then
  row quick "$quick" "$(seconds 1 hip_tests_apart)" s "hip-tests' unit cases, a process each"
  row quick "$quick" "$(seconds 3 hip_tests 'Unit_*')" s 'the same in one process'
fi
row 'quick, first run' "$first" "$quick" s 'later runs'
row 'quick, --local' "$(seconds 9 "$hipvet" run --local --devices 0 --quiet)" "$quick" s 'over mutual TLS'
row standard "$(seconds 1 vet --suite standard --verbose)" 15 s 'the target'
cp out.txt measured.txt
bare >bare.txt
row 'device memory, fill' "$(measured memcpy/memory_bandwidth fill)" "$(baseline fill)" GB/s 'the bare kernel'
row 'device memory, fill' "$(measured memcpy/memory_bandwidth fill)" "$(baseline memset)" GB/s hipMemset
row 'device memory, check' "$(measured memcpy/memory_bandwidth check)" "$(baseline check)" GB/s 'the bare kernel'
row 'checked copies to the device' "$(measured memcpy/sustained:route=pinned_to_device checked)" "$(baseline upload)" GB/s 'the bare copy'
row 'checked copies to the host' "$(measured memcpy/sustained:route=device_to_pinned checked)" "$(baseline download)" GB/s 'the bare copy'
row 'stream stress, checked' "$(measured stream/sync_orders:streams=created,iterations=200 iteration)" "$(baseline stress)" us 'the unchecked loop'
