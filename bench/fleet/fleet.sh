# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# Large fleets. The hosts are a load server on loopback that replays one job of 8 simulated GPUs,
# and it shares this machine's CPUs.

# On a busy machine, 512 handshakes at once can outlast the default timeout.
connection=(--tls-server-name localhost --connect-timeout 60s)

# The expression for a multiple of 100 hosts.
fleet() { echo "127.1.[1-$(($1 / 100))].[1-100]:$port"; }

start_fleet() {
  [[ -z ${port:-} ]] || return 0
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
  row "hipvet status, 1,000 hosts" 0 "$hipvet" status --hosts "$(fleet 1000)" "${connection[@]}"
  [[ $(tail -n 1 out.txt) == '1,000 of 1,000 '* ]] || { tail -n 1 out.txt; false; }
  "$hipvet" hosts --hosts "$(fleet 1000)" >addresses
  row "  baseline: a bare gRPC client" 0 ./bare_client status pki/operator localhost <addresses
  clush_row
  row "hipvet status --json, 1,000 hosts" 0 \
    "$hipvet" status --hosts "$(fleet 1000)" "${connection[@]}" --json status.json
  row "hipvet status --json, 10,000 hosts" 0 \
    "$hipvet" status --hosts "$(fleet 10000)" "${connection[@]}" --json status.json
  row "hipvet runs --hosts, 1,000 hosts" 0 "$hipvet" runs --hosts "$(fleet 1000)" "${connection[@]}"
  row "hipvet runs --hosts, 10,000 hosts" 0 "$hipvet" runs --hosts "$(fleet 10000)" "${connection[@]}"
}

# report_rows RUN EXIT_CODE
report_rows() {
  local format
  row "hipvet report" "$2" "$hipvet" report "$1"
  row "hipvet report --verbose" "$2" "$hipvet" report "$1" --verbose
  for format in json junit markdown html; do
    row "hipvet report --$format" "$2" "$hipvet" report "$1" "--$format" "report.$format"
  done
  row "hipvet report, of a JSON report" "$2" "$hipvet" report report.json
  du -h "state/runs/$1.sqlite" report.{json,junit,markdown,html} | paste -s
}

# A waiver for each 100 hosts.
write_waivers() {
  local rack
  for ((rack = 1; rack <= $1 / 100; rack++)); do
    echo "- {selector: stream, reason: known, expires: 2999-01-01, scope: {hosts: '127.1.$rack.[1-100]'}}"
  done >waivers.yml
}

bench_run() {
  start_fleet
  local count run verdict
  for count in 1000 10000; do
    heading "quick on $count hosts of 8 GPUs (load server)"
    run=("$hipvet" run --hosts "$(fleet "$count")" "${connection[@]}" --allow-simulated)
    row "hipvet run" 0 "${run[@]}" --run-id "before-$count"
    "$hipvet" hosts --hosts "$(fleet "$count")" >addresses
    row "  baseline: a bare client that keeps every channel open" 0 \
      ./bare_client run pki/operator localhost <addresses
    # So few hosts may have no broken one among them.
    row "hipvet run --events, with failures" 0 "${run[@]}" --run-id "after-$count" \
      --events /dev/null --min-conformant 90
    report_rows "before-$count" 0
    write_waivers "$count"
    row "hipvet report --waivers, one for each 100 hosts" 0 \
      "$hipvet" report "before-$count" --waivers waivers.yml
    verdict=0
    "$hipvet" report "after-$count" >/dev/null || verdict=$?
    row "hipvet diff" "$verdict" "$hipvet" diff "before-$count" "after-$count"
    row "hipvet diff, from a JSON report" "$verdict" "$hipvet" diff report.json "after-$count"
    row "hipvet run --retry" 0 "$hipvet" run --retry "after-$count" --min-conformant 90
    row "hipvet run --detach" 0 "${run[@]}" --detach --label detached
    row "hipvet attach" 0 "$hipvet" attach detached
    "${run[@]}" --detach --label detached &>/dev/null
    row "hipvet cancel" 0 "$hipvet" cancel detached

    heading "The same, with each pair of hosts failing in its own way"
    row "hipvet run" 1 "${run[@]}" --run-id "wrecked-$count"
    report_rows "wrecked-$count" 1
    row "hipvet diff" 1 "$hipvet" diff "before-$count" "wrecked-$count"
  done
}
