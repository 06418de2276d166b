# shellcheck shell=bash disable=SC2154 # run.sh sets the variables.
# What takes one real daemon on the simulator, or none.

# A job from creation to verdict, by hipvet and by grpcurl alone, as docs/api.md has it.
bench_daemon() {
  local address repeat request
  bin/hipvetd --listen 127.0.0.1:0 --tls-dir pki/hosts/localhost --state-dir daemon \
    --runtime simulated --simulated-gpus 1 --deadline-scale 10 2>daemon.log &
  started+=($!)
  until [[ -s daemon.log && $(<daemon.log) =~ \"ready\",\"address\":\"([0-9.:]+)\" ]]; do
    kill -0 $! || { cat daemon.log && return 1; }
    sleep 0.05
  done
  address=${BASH_REMATCH[1]}
  local grpcurl=("$tools/bin/grpcurl" -servername localhost -cacert pki/operator/ca.crt
    -cert pki/operator/tls.crt -key pki/operator/tls.key)
  for repeat in 1 10; do
    heading "quick --repeat $repeat (a daemon with one simulated GPU)"
    request=(-d "{\"job_id\": \"job-$repeat\", \"spec\": {\"allow_simulated\": true, \"repeat\": $repeat}}")
    row "grpcurl CreateJob" 0 "${grpcurl[@]}" "${request[@]}" "$address" hipvet.v1.HipvetService/CreateJob
    request=(-d "{\"job_id\": \"job-$repeat\"}")
    row "grpcurl WatchJob, up to the verdict" 0 \
      "${grpcurl[@]}" "${request[@]}" "$address" hipvet.v1.HipvetService/WatchJob
    grep -q '"verdict": "VERDICT_CONFORMANT",' out.txt
    row "  baseline: hipvet run" 0 \
      "$hipvet" run --hosts "localhost=$address" --allow-simulated --repeat "$repeat"
    row "grpcurl WatchJob, of the ended job" 0 \
      "${grpcurl[@]}" "${request[@]}" "$address" hipvet.v1.HipvetService/WatchJob
    row "grpcurl ListCases" 0 "${grpcurl[@]}" "${request[@]}" "$address" hipvet.v1.HipvetService/ListCases
  done

  heading "A soak that is under way"
  row "hipvet run --detach" 0 \
    "$hipvet" run --hosts "localhost=$address" --allow-simulated --suite soak --detach --run-id soak
  sleep 2
  row "hipvet cancel, up to the job's end" 0 "$hipvet" cancel soak
  row "grpcurl ListJobs" 0 "${grpcurl[@]}" "$address" hipvet.v1.HipvetService/ListJobs
  grep -q JOB_STATE_CANCELLED out.txt
}

bench_commands() {
  heading "Other commands"
  row "hipvet --help" 0 "$hipvet" --help
  row "  baseline: true" 0 true
  row "hipvet completion bash" 0 "$hipvet" completion bash
  row "hipvet list" 0 "$hipvet" list
  row "hipvet list --suite soak --explain" 0 "$hipvet" list --suite soak --explain
  local simulated=(--runtime simulated --simulated-gpus 2 --deadline-scale 10) faults count copy
  local small=("$hipvet" run device/set_get --local "${simulated[@]}")
  row "hipvet status --local" 0 "$hipvet" status --local "${simulated[@]}"
  row "hipvet run --local, one simulated scenario" 0 "${small[@]}" --run-id small
  mapfile -t faults < <("$hipvet" selftest --list | cut -d' ' -f1 | grep ^copy_)
  row "hipvet selftest, 1 fault" 0 "$hipvet" selftest "${simulated[@]}" "${faults[0]}"
  row "hipvet selftest, 10 faults" 0 "$hipvet" selftest "${simulated[@]}" "${faults[@]:0:10}"
  for count in 100 1000; do
    heading "$count kept runs, or certificates"
    local kept=(--state-dir "many-$count")
    mkdir -p "many-$count/runs"
    for ((copy = 0; copy < count; copy++)); do
      cp state/runs/small.sqlite "many-$count/runs/$copy.sqlite"
    done
    touch -d yesterday "many-$count"/runs/*
    row "hipvet runs" 0 "$hipvet" runs "${kept[@]}"
    row "hipvet run --local, forgetting a tenth" 0 \
      "${small[@]}" "${kept[@]}" --keep-runs "$count" --label newest
    grep -q forgot err.txt
    row "hipvet run --local, forgetting none" 0 "${small[@]}" "${kept[@]}" --keep-runs "$count"
    row "hipvet report LABEL" 0 "$hipvet" report newest "${kept[@]}"
    row "hipvet forget LABEL" 0 "$hipvet" forget newest "${kept[@]}"
    row "hipvet certs init" 0 "$hipvet" certs init --dir "pki-$count"
    row "hipvet certs issue" 0 "$hipvet" certs issue --dir "pki-$count" --hosts "gpu[1-$count]"
    row "hipvet certs renew" 0 "$hipvet" certs renew --dir "pki-$count" --hosts "gpu[1-$count]"
  done
}
