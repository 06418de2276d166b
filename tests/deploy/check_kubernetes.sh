#!/usr/bin/env bash
# Builds the image, and installs the chart in a real cluster of one node without a GPU. Takes
# cert-manager's Certificate CRD, if you have it.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/deploy/cluster.sh
source tests/deploy/cluster.sh
PATH=$(environment deploy-checks)/bin:$PATH:$libraries/bin
needs "buildah containerd containernetworking-plugins crun iptables" buildah containerd crun iptables
rocm=$(environment rocm)

# The base is Debian 13 as debootstrap makes it. It also serves as a workload's image, and as the
# one that holds a pod's namespaces.
prepare() {
  local debian base image
  debian=$(debian_root trixie apt)
  buildah() {
    BUILDAH_ISOLATION=chroot unshare --mount buildah --root "$work/images" --runroot "$work/images-run" "$@"
  }
  base=$(buildah from scratch)
  buildah add --quiet "$base" "$debian" /
  buildah config --entrypoint '["sleep", "infinity"]' --env PATH=/usr/sbin:/usr/bin "$base"
  buildah commit --quiet "$base" localhost/pause >/dev/null
  expect "the Containerfile" 0 buildah build --build-arg BASE=localhost/pause \
    --file deploy/kubernetes/Containerfile --tag "localhost/hipvet:$version" dist
  for image in pause:latest "hipvet:$version"; do
    buildah push --quiet "localhost/$image" "docker-archive:$work/${image%:*}.tar:localhost/$image"
  done
}

isolate "$@"
unpack
chart=deploy/kubernetes/chart
export HOME=$work KUBECONFIG=$work/kubeconfig
values=(--set image.repository=localhost/hipvet --set nodeSelector.gpu=true)
revision=0

accepts() {
  helm template hipvet "$chart" --namespace hipvet "${values[@]}" "$@" |
    kubectl apply --dry-run=server --validate=strict --filename -
}

# Installs or upgrades the release, prints its Job's log, and returns its Job's exit code. Helm must
# fail exactly when the Job does.
release() {
  local job=job/hipvet-vet-$((++revision)) code failed=0
  helm upgrade --install hipvet "$chart" --wait --wait-for-jobs --timeout 10m "${values[@]}" "$@" || failed=1
  code=$(eventually exit_code_of "$job") || kubectl describe pods
  kubectl logs "$job"
  ((failed == (${code:-100} != 0))) || return 100
  return "${code:-100}"
}
exit_code_of() {
  kubectl get pods --selector "job-name=${1#*/}" --output 'jsonpath={..terminated.exitCode}' | grep .
}
simulated() { release --set 'job.arguments={--allow-simulated,--wait-for-hosts=2m,memcpy/round_trip}' "$@"; }

expect "helm lint" 0 helm lint --strict "$chart" "${values[@]}"
shield_the_machine
start_control_plane
start_node "$work"/{pause,hipvet}.tar
kubectl create namespace hipvet >/dev/null
kubectl label namespace hipvet pod-security.kubernetes.io/enforce=privileged >/dev/null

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
kubectl create secret generic hipvet-daemon --from-file "$work/pki/hosts/hipvet-daemon" >/dev/null
kubectl create secret generic hipvet-client --from-file "$work/pki/operator" >/dev/null

expect "the Job passes a good node" 0 simulated --set 'daemon.arguments={--runtime=simulated}'
said 'CONFORMANT: 1 host'
expect "the probes pass" 0 kubectl rollout status --timeout 2m daemonset/hipvet-daemon
expect "and leave nothing in the log" 1 grep -v '^{"time"' <(kubectl logs daemonset/hipvet-daemon)
expect "the Job may read no Secret" 1 \
  kubectl auth can-i list secrets --as system:serviceaccount:hipvet:hipvet-vet
from_outside() {
  kubectl get nodes -l gpu=true -o json |
    hipvet run --inventory - --tls-dir "$work/pki/operator" --tls-server-name hipvet-daemon "$@"
}
expect "a client outside the cluster" 0 from_outside --allow-simulated device

broken=(--set 'runtime.source=image,runtime.image=localhost/pause:latest'
  --set 'daemon.arguments={--runtime=simulated,--inject=wrong_data}')
update_by() { kubectl patch daemonset/hipvet-daemon --patch "spec: {updateStrategy: {type: $1}}" >/dev/null; }
update_by OnDelete
expect "pods that were not replaced cannot pass" 3 simulated "${broken[@]}" --set job.rolloutSeconds=1 --timeout 5s
said 'had not replaced'
update_by RollingUpdate
expect "an upgrade's Job vets the new pods, in a workload's image" 1 simulated "${broken[@]}"

# As AMD's packages lay it out.
mkdir /opt/rocm-6.3.3
mount --bind "$rocm" /opt/rocm-6.3.3
ln -sfn /opt/rocm-6.3.3 /etc/alternatives/rocm
ln -s /etc/alternatives/rocm /opt/rocm
expect "the node's ROCm starts in the pod" 3 release --set 'job.arguments={--wait-for-hosts=30s}'
said 'no GPU hardware.*hipErrorNoDevice'

kubectl create --filename - >/dev/null <<<"{apiVersion: v1, kind: Node,
  metadata: {name: gpu2, labels: {gpu: 'true'}}, spec: {taints: [{key: other, effect: NoSchedule}]},
  status: {addresses: [{type: InternalIP, address: 127.0.0.2}]}}"
expect "a node without a daemon fails the Job" 3 simulated --set 'daemon.arguments={--runtime=simulated}' \
  --set 'job.arguments={--allow-simulated,--wait-for-hosts=30s,device}'
said gpu2
said '1 host conforms'
