# shellcheck shell=bash
# The Job's command. Its arguments are for `hipvet run`.
set -euo pipefail
account=/var/run/secrets/kubernetes.io/serviceaccount
api=$KUBERNETES_SERVICE_HOST
[[ $api != *:* ]] || api=[$api]

# Takes a path of the API, and flags for curl.
get() {
  echo "Authorization: Bearer $(<"$account/token")" |
    curl --fail --silent --show-error --globoff --noproxy '*' --retry 3 --header @- \
      --cacert "$account/ca.crt" --get "${@:2}" "https://$api:$KUBERNETES_SERVICE_PORT/$1"
}

# Until then the last release's pods answer, with the last release's runtime.
rolled_out() {
  get "apis/apps/v1/namespaces/$(<"$account/namespace")/daemonsets/$DAEMONSET" |
    jq --exit-status '.status.observedGeneration == .metadata.generation and
      (.status.updatedNumberScheduled // 0) == .status.desiredNumberScheduled' >/dev/null
}

current=yes
until rolled_out; do
  if ((SECONDS >= ROLLOUT_SECONDS)); then
    current=no
    break
  fi
  sleep 2
done

# Nodes rather than pods, so that a node without a daemon cannot go unnoticed.
get api/v1/nodes --data-urlencode "labelSelector=$NODES" --output /tmp/nodes.json
[[ $current == no ]] || exec hipvet run --inventory /tmp/nodes.json "$@"
hipvet run --inventory /tmp/nodes.json "$@"
echo "INCONCLUSIVE: $DAEMONSET had not replaced all its pods, so some of these were the old ones."
exit 3
