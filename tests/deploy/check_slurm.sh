#!/usr/bin/env bash
# Runs hipvet-slurm as the prolog and health check of a real slurmctld and slurmd, on simulated GPUs.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
needs "slurmctld slurmd slurm-client munge" slurmctld slurmd scontrol munged
isolate "$@"
unpack
export SLURM_CONF=$work/slurm.conf
cd "$work"

configure() {
  printf '%s\n' "STATE_DIR=$work/state" SETTLE_TIME=0 "${@:2}" \
    "ARGUMENTS=memcpy/round_trip $1 --local --runtime simulated --simulated-gpus 2 --json $work/run.json" \
    >settings.new
  mv settings.new settings
}

start_cluster() {
  hostname localhost
  # Slurm resolves nothing on a machine whose only address is 127.0.0.1.
  ip address add 127.0.0.2/8 dev lo
  mount -t tmpfs none /run
  mkdir /run/munge spool controller
  mungekey --create --keyfile "$work/munge.key"
  munged --foreground --force --key-file "$work/munge.key" --seed-file "$work/seed" &>munge.log &
  # Slurm gives its scripts neither arguments nor our environment.
  cat >script <<END
#!/bin/sh
export SLURM_CONF=$SLURM_CONF HIPVET_SLURM_CONFIG=$work/settings
trap 'echo done >>$work/script.log' EXIT
$work/hipvet/bin/hipvet-slurm 2>>$work/script.log
END
  chmod +x script
  mknod gpu0 c 1 3
  mknod gpu1 c 1 5
  echo "Name=gpu File=$work/gpu[0-1]" >gres.conf
  cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=$work/controller
SlurmdSpoolDir=$work/spool
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
GresTypes=gpu
ReturnToService=2
Prolog=$work/script
BatchStartTimeout=60
HealthCheckProgram=$work/script
HealthCheckNodeState=IDLE
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Gres=gpu:2
PartitionName=all Nodes=node1 Default=YES
END
  eventually test -S /run/munge/munge.socket.2
  slurmctld -D &>slurmctld.log &
  eventually listens 127.0.0.1:6817
  slurmd -D -N node1 &>slurmd.log &
  expect "the node is in service" 0 eventually node_is idle
}

node_is() { [[ $(sinfo --noheader --format '%T %E') == $1* ]]; }
job() { timeout 120 srun --immediate=60 "$@" true || return 1; }
checks_done() { (($(grep -c '^done' script.log) >= $1)); }

# Has the controller run health checks until one that began after this call has ended.
health_check() {
  : >script.log
  echo HealthCheckInterval=2 >>slurm.conf
  scontrol reconfigure
  eventually checks_done 2
  sed -i /HealthCheckInterval/d slurm.conf
  scontrol reconfigure
  eventually not_checking
  cat script.log
}
not_checking() { ! grep -sqa 'hipvet-slur[m]' /proc/[0-9]*/cmdline; }

configure ""
start_cluster
eventually not_checking

rm -f run.json
expect "a job without GPUs starts" 0 job
expect "and its prolog ran nothing" 1 test -e run.json
expect "a job with one GPU starts" 0 job --gres=gpu:1
cp run.json one-gpu.json
expect "a job with two starts" 0 job --gres=gpu:2
outcomes() { grep -Eo '"pass": ?"?[0-9]+' "$1" | head -1 | tr -cd 0-9; }
expect "each prolog tested its job's GPUs" 0 test $(($(outcomes one-gpu.json) * 2)) = "$(outcomes run.json)"

configure "--inject wrong_data"
expect "with DRAIN off a faulty node takes jobs" 0 job --gres=gpu:1
expect "but it is reported" 0 grep "DRAIN is off" script.log

cat >waivers.yaml <<END
waivers:
  - {selector: memcpy/round_trip, reason: known, expires: 2999-01-01}
END
configure "device/set_get --inject crash --waivers $work/waivers.yaml" DRAIN=yes
: >script.log
expect "a waived failure drains nothing" 0 job --gres=gpu:1
expect "and counts as a pass" 1 grep -v '^done' script.log

printf '%s\n' "STATE_DIR=$work/state" DRAIN=yes "ARGUMENTS=--hosts unix:$work/absent" >settings
expect "an inconclusive node takes jobs" 0 job --gres=gpu:1
expect "and is reported" 0 grep inconclusive script.log

configure "--inject wrong_data" DRAIN=yes RESUME=yes
expect "a confirmed failure keeps the job off" 1 job --gres=gpu:1
said '[Pp]rolog fail'
expect "and drains the node" 0 eventually node_is "drained hipvet: fail memcpy/round_trip"
configure "" DRAIN=yes RESUME=yes
expect "a health check that passes" 0 health_check
expect "resumes it" 0 eventually node_is idle

configure "--inject crash" DRAIN=yes RESUME=yes
expect "a health check that fails" 0 health_check
expect "drains it" 0 eventually node_is "drained hipvet: crash memcpy/round_trip"
scontrol update NodeName=node1 State=DRAIN Reason="new fans"
expect "a failure after an administrator's drain" 0 health_check
configure "" DRAIN=yes RESUME=yes
expect "and then a pass" 0 health_check
expect "leave that drain as it is" 0 node_is "drained new fans"
