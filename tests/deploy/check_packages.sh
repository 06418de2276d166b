#!/usr/bin/env bash
# Boots a clean Debian with systemd, and there installs, uses, upgrades and removes the .deb and the
# .rpm, and runs the Ansible role. Takes a Debian mirror's address, or uses this machine's.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
needs "debootstrap systemd-container" debootstrap systemd-nspawn
checks=$(environment deploy-checks)
debian=$cache/debian-12
if [[ ! -e $debian/.complete ]]; then
  # shellcheck disable=SC2016 # apt expands it.
  mirror=${1:-$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)}
  rm -rf --one-file-system "$debian"
  debootstrap --variant=minbase --include=systemd-sysv,dbus,man-db,python3-apt,rpm \
    bookworm "$debian" "$mirror" >/dev/null
  touch "$debian/.complete"
fi

# The container's systemd gets a cgroup of its own, below ours.
if [[ -z ${HIPVET_CHECK_FOLDER:-} ]]; then
  HIPVET_CHECK_CGROUP=$(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/hipvet-$$
  export HIPVET_CHECK_CGROUP
  mkdir "$HIPVET_CHECK_CGROUP"
  trap 'find "$HIPVET_CHECK_CGROUP" -depth -type d -delete' EXIT
  (isolate "$@")
  exit
fi
isolate "$@"
unpack
root=$work/root
deb=/dist/hipvet_${version}_amd64.deb
rpm=/dist/hipvet-$version-1.x86_64.rpm

boot() {
  cp -a "$debian" "$root"
  cp -R dist "$root/dist"
  mount -t tmpfs none /run
  echo 0 >"$HIPVET_CHECK_CGROUP/cgroup.procs"
  unshare --cgroup sh -c 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"' sh \
    systemd-nspawn --boot --directory "$root" --register=no --keep-unit --console=passive \
    --bind-ro "$checks" --bind-ro "$work/pki:/pki" &>"$work/boot.log" &
  expect "Debian boots" 0 eventually inside systemctl is-active multi-user.target
}
inside() {
  local init
  init=$(pgrep --oldest --exact systemd) &&
    nsenter --all --target "$init" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 "$@"
}
daemon_pid() { inside systemctl show --property MainPID --value hipvetd; }
history() { inside hipvet runs --hosts unix:/run/hipvet/socket; }
vet() {
  hipvet run --hosts 127.0.0.1 --tls-dir "$work/pki/operator" --state-dir "$work/runs" \
    --allow-simulated "$@"
}
simulate() { inside sh -c 'echo "runtime = \"simulated\"" >>/etc/hipvet/hipvetd.toml'; }
give_certificates() { inside sh -c 'install -o hipvet -m 600 /pki/hosts/127.0.0.1/* /etc/hipvet/tls'; }

# The same files under a higher version.
make_newer_deb() {
  inside dpkg-deb --raw-extract "$deb" /tmp/newer
  inside sed -i 's/^Version: .*/&+1/' /tmp/newer/DEBIAN/control
  inside dpkg-deb -Znone --build /tmp/newer /dist/newer.deb >/dev/null
}

# Takes the commands that upgrade and that remove the installed, running package.
upgrade_and_remove() {
  local before
  expect "a job passes" 0 vet --run-id "kept-by-${1%% *}"
  before=$(daemon_pid)
  expect "as the service user" 0 inside stat --format %U "/proc/$before"
  said '^hipvet$'
  expect "$1" 0 inside sh -c "$1"
  expect "the daemon was restarted" 0 test "$(daemon_pid)" != "$before"
  expect "with its settings" 0 vet device
  expect "and its history" 0 history
  said "kept-by-${1%% *}"
  expect "$2" 0 inside sh -c "$2"
  expect "the daemon has stopped" 1 listens '[::]:7461'
  expect "the programs are gone" 1 inside test -e /usr/lib/hipvet -o -L /usr/bin/hipvet
  expect "the state stays" 0 inside sh -c 'ls /var/lib/hipvet/*'
}

hipvet certs init --dir "$work/pki" >/dev/null
hipvet certs issue --dir "$work/pki" --hosts 127.0.0.1 >/dev/null
boot

expect "dpkg --install" 0 inside dpkg --install "$deb"
expect "dpkg --verify" 0 test -z "$(inside dpkg --verify hipvet)"
expect "the user may open GPUs" 0 inside id hipvet
said 'render'
expect "manual pages" 0 inside man hipvet hipvetd
expect "completion" 0 inside bash -c '. /usr/share/bash-completion/completions/hipvet; complete -p hipvet'
expect "systemd-analyze verify" 0 inside sh -c '! systemd-analyze verify hipvetd.service 2>&1 | grep .'
expect "systemd-analyze security" 0 inside systemd-analyze security --threshold=30 hipvetd.service
expect "without certificates it does not start" 1 inside systemctl start hipvetd
give_certificates
expect "with them it does" 0 inside systemctl enable --now hipvetd
expect "and finds no GPU" 3 vet
said 'no GPU hardware'
simulate
inside systemctl restart hipvetd
make_newer_deb
upgrade_and_remove "dpkg --install /dist/newer.deb" "dpkg --remove hipvet"

play() {
  inside "$checks/bin/ansible-playbook" --inventory 127.0.0.1, --connection local \
    --extra-vars '{hipvet_packages: /dist, hipvet_pki: /pki, hipvet_settings: {runtime: simulated},
      ansible_become: false, ansible_python_interpreter: /usr/bin/python3}' /ansible/install.yml </dev/null
}
expect "dpkg --purge" 0 inside dpkg --purge hipvet
expect "the state is gone" 1 inside test -e /var/lib/hipvet
inside rm -r /etc/hipvet
cp -R deploy/ansible "$root"
expect "the Ansible role" 0 play
expect "leaves a host that passes" 0 vet device
expect "and a second time" 0 play
said 'changed=0'
inside dpkg --purge hipvet &>/dev/null
inside sh -c 'rm -r /etc/hipvet && userdel hipvet'

# Debian's rpm has an empty database, so it cannot check what the package requires.
expect "rpm --install" 0 inside rpm --install --force-debian --nodeps "$rpm"
expect "rpm --verify" 0 inside rpm --verify --nodeps hipvet
give_certificates
simulate
inside systemctl enable --now hipvetd &>/dev/null
upgrade_and_remove "rpm --reinstall --force-debian --nodeps $rpm" "rpm --erase --force-debian hipvet"
