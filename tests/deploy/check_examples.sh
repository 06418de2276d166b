#!/usr/bin/env bash
# Validates the CI examples and the alert rules, and runs each example's own shell step.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
PATH=$(environment deploy-checks)/bin:$tools/bin:$PATH
needs "curl prometheus" curl promtool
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

# The examples are for real GPUs, so their hipvet is told to accept simulated ones, and to be brief.
mkdir wrapper
printf '#!/bin/sh\nexec %s "$@" --allow-simulated memcpy/round_trip\n' "$(command -v hipvet)" >wrapper/hipvet
chmod +x wrapper/hipvet
step() {
  local operator=$work/pki/operator
  rm -f hipvet.*
  echo "$2" >canaries.txt
  PATH=$work/wrapper:$PATH HIPVET_STATE_DIR=$work/runs DRIVER=1.0 \
    CA_CRT=$(<"$operator/ca.crt") TLS_CRT=$(<"$operator/tls.crt") TLS_KEY=$(<"$operator/tls.key") \
    HIPVET_CA_CRT=$operator/ca.crt HIPVET_TLS_CRT=$operator/tls.crt HIPVET_TLS_KEY=$operator/tls.key \
    bash -ec "$(sed -n '/mktemp/,/--html/p' "$ci/$1")"
}
for example in github-actions.yml gitlab-ci.yml Jenkinsfile; do
  expect "$example passes a good host" 0 step "$example" 127.0.0.2
  expect "$example stops at a bad one" 1 step "$example" 127.0.0.3
  expect "$example has reports to publish" 0 test -s hipvet.xml -a -s hipvet.html
done

expect "the daemon's metrics" 0 curl --silent --fail --noproxy '*' http://127.0.0.3:7462/metrics
said '^hipvet_verdict\{verdict="nonconformant"\} 1'
# A GPU's quarantine is a series only while it lasts.
grep -o 'hipvet_[a-z_]*' "$repository/deploy/prometheus/alerts.yml" | grep -v quarantined |
  while read -r metric; do said "^${metric}[ {]"; done
