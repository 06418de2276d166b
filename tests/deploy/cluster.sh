# shellcheck shell=bash disable=SC2154 # common.sh sets $work.
# A Kubernetes cluster of one node, gpu1, inside the namespaces of `isolate`.

# The node's address, and also the API's as pods know it, which spares a kube-proxy.
node_address=10.0.0.1

# Gives the node folders of its own, and keeps the kubelet from tuning the real machine.
shield_the_machine() {
  local folder setting
  hostname gpu1
  ip address add "$node_address/32" dev lo
  for folder in /etc /var; do
    mkdir -p "$work"/{upper,scratch}$folder
    mount -t overlay -o "lowerdir=$folder,upperdir=$work/upper$folder,workdir=$work/scratch$folder" none $folder
  done
  mount -t tmpfs none /run
  mount -t tmpfs none /opt
  # crun refuses a machine with both kinds of cgroup.
  if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
  for folder in /proc/sys/{kernel,vm} $(findmnt -nlt cgroup,cgroup2 -o TARGET); do
    mount --bind "$folder" "$folder"
    mount -o remount,bind,ro "$folder"
  done
  for setting in vm/overcommit_memory kernel/{panic,panic_on_oops}; do
    echo 0 >"$work/${setting#*/}"
    mount --bind "$work/${setting#*/}" "/proc/sys/$setting"
  done
  mount --make-rshared /
}

start_control_plane() {
  openssl genrsa -out "$work/accounts.key" 2>/dev/null
  echo 'token,admin,1,system:masters' >"$work/tokens"
  etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 \
    &>"$work/etcd.log" &
  kube-apiserver --advertise-address "$node_address" --secure-port 443 --cert-dir "$work/api" \
    --etcd-servers http://127.0.0.1:2379 --service-cluster-ip-range "$node_address/24" \
    --token-auth-file "$work/tokens" --authorization-mode RBAC --allow-privileged \
    --kubelet-preferred-address-types InternalIP --service-account-issuer hipvet \
    --service-account-key-file "$work/accounts.key" \
    --service-account-signing-key-file "$work/accounts.key" &>"$work/api.log" &
  {
    kubectl config set-cluster test --server "https://$node_address" \
      --certificate-authority "$work/api/apiserver.crt"
    kubectl config set-credentials admin --token token
    kubectl config set-context test --cluster test --user admin --namespace hipvet
    kubectl config use-context test
  } >/dev/null
  expect "kube-apiserver is ready" 0 eventually kubectl get --raw /readyz
  local shared=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
  kube-controller-manager "${shared[@]}" --root-ca-file "$work/api/apiserver.crt" \
    --service-account-private-key-file "$work/accounts.key" &>"$work/controllers.log" &
  kube-scheduler "${shared[@]}" &>"$work/scheduler.log" &
}

# Takes the archives of images. One must be localhost/pause.
start_node() {
  local image
  mkdir "$work/cni"
  cat >"$work/cni/pods.conflist" <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true,
   "ipam": {"type": "host-local", "subnet": "10.1.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
  printf '#!/bin/sh\nexec crun --cgroup-manager=disabled "$@"\n' >"$work/runtime"
  chmod +x "$work/runtime"
  cat >"$work/containerd.toml" <<END
version = 2
root = "$work/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:latest"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$work/cni"}
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {BinaryName = "$work/runtime"}}
END
  containerd --config "$work/containerd.toml" &>"$work/containerd.log" &
  eventually test -S /run/containerd/containerd.sock
  for image; do ctr --namespace k8s.io images import "$image" >/dev/null; done
  cat >"$work/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 1Mi}
failSwapOn: false
featureGates: {KubeletInUserNamespace: true}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
oomScoreAdj: 0
resolvConf: ""
END
  kubelet --config "$work/kubelet.yaml" --kubeconfig "$KUBECONFIG" --root-dir "$work/kubelet" \
    --node-ip "$node_address" --node-labels gpu=true \
    --register-with-taints amd.com/gpu=present:NoSchedule &>"$work/kubelet.log" &
  expect "the node is ready" 0 eventually kubectl wait --for condition=Ready node/gpu1
}
