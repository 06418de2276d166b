#!/usr/bin/env bash
# Has a real kube-apiserver accept the chart. No pod runs, but the commands of the DaemonSet and the
# Job do, as the server stored them. Takes cert-manager's Certificate CRD, if you have it.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
PATH=$(environment deploy-checks)/bin:$libraries/bin:$PATH
needs curl curl
isolate "$@"
unpack
chart=deploy/kubernetes/chart
export HOME=$work KUBECONFIG=$work/kubeconfig

start_cluster() {
  openssl genrsa -out "$work/accounts.key" 2>/dev/null
  echo 'token,admin,1,system:masters' >"$work/tokens"
  etcd --data-dir "$work/etcd" --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 \
    &>"$work/etcd.log" &
  kube-apiserver --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port 6443 \
    --endpoint-reconciler-type none --etcd-servers http://127.0.0.1:2379 --cert-dir "$work/api" \
    --service-cluster-ip-range 10.0.0.0/24 --token-auth-file "$work/tokens" \
    --authorization-mode RBAC --allow-privileged --service-account-issuer hipvet \
    --service-account-key-file "$work/accounts.key" \
    --service-account-signing-key-file "$work/accounts.key" &>"$work/api.log" &
  {
    kubectl config set-cluster test --server https://127.0.0.1:6443 \
      --certificate-authority "$work/api/apiserver.crt"
    kubectl config set-credentials admin --token token
    kubectl config set-context test --cluster test --user admin --namespace hipvet
    kubectl config use-context test
  } >/dev/null
  expect "kube-apiserver is ready" 0 eventually kubectl get --raw /readyz
  kubectl create namespace hipvet >/dev/null
}

values=(--set image.repository=hipvet --set nodeSelector.gpu=true)
accepts() {
  helm template hipvet "$chart" --namespace hipvet "${values[@]}" "$@" |
    kubectl apply --dry-run=server --validate=strict --warnings-as-errors --filename -
}

add_node() {
  kubectl create --filename - >/dev/null <<<"{apiVersion: v1, kind: Node,
    metadata: {name: $1, labels: {gpu: '$3'}},
    status: {addresses: [{type: InternalIP, address: $2}]}}"
}

# Reads the command of a stored workload's container into the array `command`.
read_command() {
  local template='{{with index .spec.template.spec.containers 0}}'
  template+='{{range .command}}{{.}}{{"\x00"}}{{end}}{{range .args}}{{.}}{{"\x00"}}{{end}}{{end}}'
  mapfile -d '' command < <(kubectl get "$1" --output go-template="$template")
}

# Runs a command with the folders that its pod would have, given the first as its certificates.
in_pod() {
  # shellcheck disable=SC2016
  unshare --mount bash -ec '
    for folder in /etc /usr/lib; do
      mkdir -p "$0/upper.$$$folder" "$0/scratch.$$$folder"
      mount -t overlay -o "lowerdir=$folder,upperdir=$0/upper.$$$folder,workdir=$0/scratch.$$$folder" \
        none "$folder"
    done
    mount -t tmpfs none /run
    mount -t tmpfs none /var/lib
    account=/var/run/secrets/kubernetes.io/serviceaccount
    mkdir -p /etc/hipvet/tls /usr/lib/hipvet /run/hipvet/locks "$account"
    mount --bind "$0/hipvet" /usr/lib/hipvet
    cp "$1"/* /etc/hipvet/tls
    cp "$0/api/apiserver.crt" "$account/ca.crt"
    cp "$0/token" "$account/token"
    mount -t tmpfs none /tmp
    PATH=/usr/lib/hipvet/bin:/usr/bin exec "${@:2}"' "$work" "$@"
}

run_job() {
  read_command job/hipvet-vet-1
  KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=6443 \
    NODES=$(kubectl get job/hipvet-vet-1 --output 'jsonpath={..env[0].value}') \
    in_pod "$work/pki/operator" "${command[@]}"
}

expect "helm lint" 0 helm lint --strict "$chart" "${values[@]}"
expect "the chart has this version" 0 grep -x "appVersion: $version" "$chart/Chart.yaml"
start_cluster
expect "a host's ROCm" 0 accepts
expect "a workload's ROCm" 0 accepts --set runtime.source=image,runtime.image=workload
said daemonset
expect "NVIDIA, with metrics and no Job" 0 accepts --set job.enabled=false \
  --set runtime.source=nvidia,runtime.runtimeClassName=nvidia,daemon.metricsPort=7462
expect "the server refuses a bad chart" 1 accepts --set daemon.metricsPort=70000
if (($# > 0)); then
  kubectl create --filename "$1" >/dev/null
  kubectl wait --for condition=Established crd --all >/dev/null
  expect "certificates from cert-manager" 0 accepts --set tls.issuer.name=ca
  said certificate
else
  echo "not checked: certificates from cert-manager, for want of its CRD"
fi

hipvet certs init --dir "$work/pki" >/dev/null
hipvet certs issue --dir "$work/pki" --hosts hipvet-daemon >/dev/null
expect "a Secret from hipvet's certificates" 0 \
  kubectl create secret generic hipvet-daemon --from-file "$work/pki/hosts/hipvet-daemon"
expect "helm install" 0 helm install hipvet "$chart" "${values[@]}" \
  --set 'daemon.arguments={--runtime=simulated},job.arguments={--allow-simulated,device}'
expect "the Job may read nothing else" 1 \
  kubectl auth can-i list secrets --as system:serviceaccount:hipvet:hipvet-vet
kubectl create token hipvet-vet >"$work/token"
read_command daemonset/hipvet-daemon
in_pod "$work/pki/hosts/hipvet-daemon" "${command[@]/\[::\]/127.0.0.2}" &>"$work/daemon.log" &
expect "the DaemonSet's command listens" 0 eventually listens 127.0.0.2:7461
add_node gpu1 127.0.0.2 true
add_node cpu1 127.0.0.3 false
expect "the Job's command vets the selected node" 0 run_job
add_node gpu2 127.0.0.4 true
expect "a node without a daemon fails the Job" 3 run_job
said gpu2
