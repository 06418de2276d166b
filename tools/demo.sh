#!/usr/bin/env bash
# Vets a small fleet on this machine, breaks part of it in a rollout, and shows what hipvet makes
# of that. It exits 0 if the story went as planned.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"
cd "$repository"

bazel build //:installation
PATH=$repository/bazel-bin/install/bin:$PATH
rm -rf dist/demo
mkdir -p dist/demo/daemons
cd dist/demo
export HIPVET_STATE_DIR=$PWD/state HIPVET_TLS_DIR=pki/operator

hosts=(gpu0{1..8})
broken=(gpu03 gpu04 gpu07)
declare -A pids ports
trap 'kill "${pids[@]}" 2>/dev/null || true; wait' EXIT

say() { printf '\n== %s\n' "$*"; }
give_up() {
  echo "The demo did not go as planned: $*" >&2
  exit 1
}

# show EXIT_CODE COMMAND...
show() {
  local expected=$1 code=0
  shift
  printf '\n$ %s\n' "$*"
  "$@" || code=$?
  ((code == expected)) || give_up "the exit code was $code, not $expected"
}

# start HOST FLAG...: a host keeps its port when it starts again.
start() {
  local host=$1 log=daemons/$1.log
  shift
  if [[ -n ${pids[$host]:-} ]]; then
    kill "${pids[$host]}"
    wait "${pids[$host]}" || true
  fi
  : >"$log"
  hipvetd --listen "127.0.0.1:${ports[$host]:-0}" --tls-dir pki/hosts/127.0.0.1 \
    --state-dir "daemons/$host" "$@" 2>"$log" &
  pids[$host]=$!
  until [[ $(<"$log") =~ \"ready\",\"address\":\"[0-9.]+:([0-9]+)\" ]]; do
    kill -0 $! 2>/dev/null || give_up "$(<"$log")"
    sleep 0.02
  done
  ports[$host]=${BASH_REMATCH[1]}
}

say "Certificates for mutual TLS"
show 0 hipvet certs init --dir pki
show 0 hipvet certs issue --dir pki --hosts 127.0.0.1

if [[ -e /dev/kfd || -e /dev/nvidiactl ]]; then
  say "This machine has a GPU, so it goes first. Its verdict is real, and no part of the story."
  start real
  printf '\n$ hipvet run --hosts 127.0.0.1:%s\n' "${ports[real]}"
  hipvet run --hosts "127.0.0.1:${ports[real]}" || true
fi

say "Starting ${#hosts[@]} daemons on loopback. Their GPUs are SIMULATED: no hardware is tested."
simulated=(--runtime simulated --simulated-gpus 1 --deadline-scale 5)
for host in "${hosts[@]}"; do
  start "$host" "${simulated[@]}" --simulated-driver 6.10.5 --simulated-firmware 113-01
  echo "$host ansible_host=127.0.0.1 hipvet_port=${ports[$host]}"
done >fleet.ini
show 0 hipvet status --inventory fleet.ini

say "The baseline"
show 0 hipvet run --inventory fleet.ini --allow-simulated --label before --quiet

say "The rollout: a new driver everywhere, and on three hosts new firmware that spoils some copies"
for host in "${hosts[@]}"; do
  firmware=(--simulated-firmware 113-01)
  if [[ " ${broken[*]} " == *" $host "* ]]; then
    firmware=(--simulated-firmware 113-02 --inject copy_16k_boundary)
  fi
  start "$host" "${simulated[@]}" --simulated-driver 6.12.12 "${firmware[@]}"
done
show 1 hipvet run --inventory fleet.ini --allow-simulated --label after --expect-driver 6.12

say "What changed"
show 1 hipvet diff before after --html report.html --junit report.xml --json report.json |
  tee diff.txt
grep regressed diff.txt | grep -F "hosts: $(hipvet hosts --fold --hosts "${broken[*]}")" >/dev/null ||
  give_up "the diff does not name ${broken[*]}"

say "As planned: hipvet named the three simulated hosts that broke. Open dist/demo/report.html"
