#!/usr/bin/env bash
# Times the client on large fleets, each row beside its baseline. The hosts are a load server on
# loopback that replays one job of 8 simulated GPUs, and it shares this machine's CPUs.
#
# usage: bench/fleet/run.sh [status|run|commands|inventories]...     (default all)
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/../../tools/environment.sh"
cd "$repository"

gnu_time=$(environment bench)/bin/time
bazel build //:installation //bench/fleet:all >&2

work=$(mktemp -d)
started=()
trap 'kill "${started[@]}" 2>/dev/null || true; rm -rf "$work"' EXIT
cp -rL bazel-bin/install/{bin,lib} bazel-bin/bench/fleet/{bare_client,load_server} "$work"
cd "$work"
hipvet=$work/bin/hipvet
ulimit -n "$(ulimit -Hn)"
export HIPVET_STATE_DIR=$work/state HIPVET_TLS_DIR=$work/pki/operator
shared_name=(--tls-server-name localhost)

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

# The expression for a multiple of 100 hosts.
fleet() { echo "127.1.[1-$(($1 / 100))].[1-100]:$port"; }

start_fleet() {
  [[ -z ${port:-} ]] || return 0
  "$hipvet" certs init --dir pki >/dev/null
  "$hipvet" certs issue --dir pki --hosts localhost >/dev/null
  "$hipvet" run --local --runtime simulated --simulated-gpus 8 --deadline-scale 10 --quiet \
    --run-id recorded >/dev/null
  mkfifo announcement
  ./load_server state/runs/recorded.sqlite pki/hosts/localhost >announcement &
  started+=($!)
  read -r port <announcement
}

clush_row() {
  local sshd
  if ! sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || ! command -v clush >/dev/null; then
    echo "  baseline: clush or sshd is not installed"
    return
  fi
  ssh-keygen -q -t ed25519 -N '' -f host_key
  ssh-keygen -q -t ed25519 -N '' -f user_key
  local ssh_port=$((port + 1))
  "$sshd" -D -e -f /dev/null -h "$work/host_key" -o "ListenAddress=127.0.0.1:$ssh_port" \
    -o "AuthorizedKeysFile=$work/user_key.pub" -o StrictModes=no -o MaxStartups=1000 \
    -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no -o PidFile=none \
    -o "SetEnv=HOME=$work" 2>sshd.log &
  started+=($!)
  until grep -q listening sshd.log; do
    if ! kill -0 $! 2>/dev/null; then
      echo "  baseline: sshd did not start: $(<sshd.log)"
      return
    fi
    sleep 0.1
  done
  # With the cheapest key exchange, and no start-up files for the shell.
  local options="-F /dev/null -i $work/user_key -p $ssh_port -oHostName=127.0.0.1"
  options+=" -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -oLogLevel=error"
  options+=" -oKexAlgorithms=curve25519-sha256"
  row "  baseline: clush, running true over ssh" 0 \
    clush -S -n -t 120 -o "$options" -w '127.1.[1-10].[1-100]' true
}

bench_status() {
  start_fleet
  heading "status (load server)"
  row "hipvet status, 1,000 hosts" 0 "$hipvet" status --hosts "$(fleet 1000)" "${shared_name[@]}"
  [[ $(tail -n 1 out.txt) == '1,000 of 1,000 '* ]] || { tail -n 1 out.txt; false; }
  "$hipvet" hosts --hosts "$(fleet 1000)" >addresses
  row "  baseline: a bare gRPC client" 0 ./bare_client status pki/operator localhost <addresses
  clush_row
  row "hipvet status --json, 10,000 hosts" 0 \
    "$hipvet" status --hosts "$(fleet 10000)" "${shared_name[@]}" --json status.json
}

bench_run() {
  start_fleet
  local count format run
  for count in 1000 10000; do
    heading "quick on $count hosts of 8 GPUs (load server)"
    run=("$hipvet" run --hosts "$(fleet "$count")" "${shared_name[@]}" --allow-simulated)
    row "hipvet run" 0 "${run[@]}" --run-id "before-$count"
    "$hipvet" hosts --hosts "$(fleet "$count")" >addresses
    row "  baseline: a bare client that keeps every channel open" 0 \
      ./bare_client run pki/operator localhost <addresses
    # So few hosts may have no broken one among them.
    row "hipvet run --events, with failures" 0 "${run[@]}" --run-id "after-$count" \
      --events /dev/null --min-conformant 90
    run=("$hipvet" report "before-$count")
    row "hipvet report" 0 "${run[@]}"
    for format in json junit markdown html; do
      row "hipvet report --$format" 0 "${run[@]}" "--$format" "report.$format"
    done
    row "hipvet report, of a JSON report" 0 "$hipvet" report report.json
    local verdict=0
    "$hipvet" report "after-$count" >/dev/null || verdict=$?
    row "hipvet diff" "$verdict" "$hipvet" diff "before-$count" "after-$count"
    row "hipvet diff, from a JSON report" "$verdict" "$hipvet" diff report.json "after-$count"
    row "hipvet run --retry" 0 "$hipvet" run --retry "after-$count" --min-conformant 90
    du -h "state/runs/before-$count.sqlite" report.{json,junit,markdown,html} | paste -s
    ((count == 1000)) || continue
    row "hipvet run --detach" 0 "$hipvet" run --hosts "$(fleet "$count")" "${shared_name[@]}" \
      --allow-simulated --detach --label detached
    row "hipvet attach" 0 "$hipvet" attach detached
  done
}

bench_commands() {
  heading "Other commands"
  row "hipvet --help" 0 "$hipvet" --help
  row "  baseline: true" 0 true
  row "hipvet list" 0 "$hipvet" list
  row "hipvet list --suite soak --explain" 0 "$hipvet" list --suite soak --explain
  row "hipvet run --local, one simulated scenario" 0 \
    "$hipvet" run device/set_get --local --runtime simulated --run-id small
  local count copy
  for count in 100 1000; do
    mkdir -p "many-$count/runs"
    for ((copy = 0; copy < count; copy++)); do
      ln state/runs/small.sqlite "many-$count/runs/$copy.sqlite"
    done
    ln state/runs/small.sqlite "many-$count/runs/small.sqlite"
    row "hipvet runs, $count kept" 0 "$hipvet" runs --state-dir "many-$count"
    "$hipvet" certs init --dir "pki-$count" >/dev/null
    row "hipvet certs issue, $count hosts" 0 \
      "$hipvet" certs issue --dir "pki-$count" --hosts "gpu[1-$count]"
  done
}

bench_inventories() {
  local count file expression
  for count in 10000 100000; do
    heading "hosts, $count names"
    expression="rack[1-$((count / 100))]-gpu[001-100]"
    row "an expression" 0 "$hipvet" hosts --hosts "$expression"
    cp out.txt list.txt
    if command -v nodeset >/dev/null; then
      row "  baseline: nodeset -e" 0 nodeset -e "$expression"
    fi
    row "folded into an expression" 0 "$hipvet" hosts --inventory list.txt --fold
    sed 's/$/ slots=8/' list.txt >hostfile
    sed '1i [gpu]
         s/$/ ansible_user=ops/' list.txt >ansible.ini
    sed '1i gpu:\n  hosts:
         s/.*/    &:\n      ansible_user: ops/' list.txt >ansible.yml
    sed '1i {"kind": "List", "items": [
         s/.*/{"kind": "Node", "metadata": {"name": "&"}},/
         $s/,$/]}/' list.txt >kubectl.json
    for file in list.txt hostfile ansible.ini ansible.yml kubectl.json; do
      row "$file" 0 "$hipvet" hosts --inventory "$file"
      cmp out.txt list.txt
    done
  done
}

(($# > 0)) || set -- status run commands inventories
for part; do "bench_$part"; done
