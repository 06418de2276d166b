#!/usr/bin/env bash
# Validates the CI examples and the alert rules, and runs each example's steps for each exit code.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
PATH=$(environment deploy-checks)/bin:$tools/bin:$PATH
needs "curl default-jre-headless groovy prometheus yq" curl groovy promtool yq
isolate "$@"
unpack
ci=$repository/deploy/ci

expect "actionlint" 0 actionlint "$ci/github-actions.yml"
expect "GitLab's schema" 0 check-jsonschema --builtin-schema vendor.gitlab-ci "$ci/gitlab-ci.yml"
expect "promtool check rules" 0 promtool check rules deploy/prometheus/alerts.yml
expect "promtool test rules" 0 promtool test rules tests/deploy/alerts_test.yml

cd "$work"
hipvet certs init --dir pki >/dev/null
hipvet certs issue --dir pki --hosts '127.0.0.[2-3]' >/dev/null
serve() {
  hipvetd --listen "$1:7461" --metrics-listen "$1:7462" --tls-dir "pki/hosts/$1" \
    --state-dir "state-$1" --runtime simulated --simulated-driver 1.0 "${@:2}" &>"$1.log" &
  eventually listens "$1:7461"
}
serve 127.0.0.2
serve 127.0.0.3 --inject wrong_data

# The examples are for real GPUs, so their hipvet is told to be brief, and to accept simulated ones.
mkdir wrapper credentials
# shellcheck disable=SC2016
printf '#!/bin/sh\nexec %s "$@" memcpy/round_trip $ACCEPT\n' "$(command -v hipvet)" >wrapper/hipvet
printf '#!/bin/sh\ntouch rolled-out\n' >roll-out-to-the-rest
chmod +x wrapper/hipvet roll-out-to-the-rest
operator=$work/pki/operator
for file in ca.crt tls.crt tls.key; do cp "$operator/$file" "credentials/hipvet-${file/./-}"; done

# Takes an example and a jq filter for its scripts. Like a runner, it stops at the first that fails.
run_scripts() {
  local scripts script
  mapfile -d '' scripts < <(yq --join-output "$2"' | . + "\u0000"' "$ci/$1")
  for script in "${scripts[@]}"; do bash -eo pipefail -c "$script" || return; done
}
github() {
  CA_CRT=$(<"$operator/ca.crt") TLS_CRT=$(<"$operator/tls.crt") TLS_KEY=$(<"$operator/tls.key") \
    GITHUB_STEP_SUMMARY=summary.md run_scripts github-actions.yml '.jobs[].steps[].run // empty'
}
gitlab() {
  HIPVET_CA_CRT=$operator/ca.crt HIPVET_TLS_CRT=$operator/tls.crt HIPVET_TLS_KEY=$operator/tls.key \
    run_scripts gitlab-ci.yml '.[.stages[]].script[]'
}
jenkins() { CREDENTIALS=$work/credentials groovy "$repository/tests/deploy/jenkins.groovy" "$ci/Jenkinsfile"; }

# Takes a function above, a host, the driver to expect, and what hipvet may accept.
pipeline() {
  rm -f hipvet.* rolled-out
  echo "$2" >canaries.txt
  PATH=$work/wrapper:$PATH HIPVET_STATE_DIR=$work/runs DRIVER=$3 ACCEPT=${4:-} "$1"
}
stopped_with_reports() { [[ ! -e rolled-out && -s hipvet.html ]] && grep "<$1" hipvet.xml; }

for system in github gitlab jenkins; do
  expect "$system passes a good host" 0 pipeline "$system" 127.0.0.2 1.0 --allow-simulated
  expect "  and rolls out" 0 test -e rolled-out -a -s hipvet.xml -a -s hipvet.html
  expect "$system fails a bad one" 1 pipeline "$system" 127.0.0.3 1.0 --allow-simulated
  [[ $system != jenkins ]] || said '^published hipvet.xml'
  expect "  and stops, with reports" 0 stopped_with_reports failure
  expect "$system fails without a driver to expect" 2 pipeline "$system" 127.0.0.2 '' --allow-simulated
  expect "  and stops" 1 test -e rolled-out
  expect "$system fails an inconclusive host" 3 pipeline "$system" 127.0.0.2 1.0
  expect "  and stops, with reports" 0 stopped_with_reports error
done

expect "the daemon's metrics" 0 curl --silent --fail --noproxy '*' http://127.0.0.3:7462/metrics
said '^hipvet_verdict\{verdict="nonconformant"\} 1'
# A GPU's quarantine is a series only while it lasts.
grep -o 'hipvet_[a-z_]*' "$repository/deploy/prometheus/alerts.yml" | grep -v quarantined |
  while read -r metric; do said "^${metric}[ {]"; done
