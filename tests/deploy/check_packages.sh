#!/usr/bin/env bash
# Boots a clean Debian with systemd, and there installs, uses, upgrades and removes the .deb and the
# .rpm, and runs the Ansible role.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
needs "lintian systemd-container" lintian systemd-nspawn
checks=$(environment deploy-checks)
packaging=$(environment packaging)
debian=$(debian_root bookworm systemd-sysv,dbus,man-db,procps,python3-apt,rpm,dnf)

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

# systemd needs bpf(2) to enforce a unit's device rule.
boot() {
  cp -a "$debian" "$root"
  cp -R dist "$root/dist"
  mount -t tmpfs none /run
  echo 0 >"$HIPVET_CHECK_CGROUP/cgroup.procs"
  unshare --cgroup sh -c 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"' sh \
    systemd-nspawn --boot --directory "$root" --register=no --keep-unit --console=passive \
    --system-call-filter=bpf --bind-ro "$checks" --bind-ro "$work/pki:/pki" &>"$work/boot.log" &
  expect "Debian boots" 0 eventually inside systemctl is-active multi-user.target
}
inside() {
  local init
  init=$(pgrep --oldest --exact systemd) &&
    nsenter --all --target "$init" env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 "$@"
}
daemon_pid() { inside systemctl show --property MainPID --value hipvetd; }
history() { inside hipvet runs --hosts unix:/run/hipvet/socket; }
vet() {
  hipvet run --hosts "127.0.0.1:${port:-7461}" --tls-dir "$work/pki/operator" --state-dir "$work/runs" \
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

# Does what NVIDIA's helpers do as root, and tries what the unit's device rule must forbid.
install_nvidia_helpers() {
  cat >"$root/usr/bin/nvidia-modprobe" <<END
#!/bin/sh
mknod /run/nvidia-uvm c 510 0
mknod /run/disk b 7 0
END
  printf '#!/bin/sh\nmknod /run/nvidiactl c 195 255\n' >"$root/usr/bin/nvidia-smi"
  chmod +x "$root"/usr/bin/nvidia-*
}

# Debian's RPM database is empty. This fills it as a distribution would: with what rpm itself finds
# in the given C library, and with the base programs.
install_system_rpm() {
  cat >"$root/system.spec" <<END
Name: system
Version: 1
Release: 1
Summary: Stands in for a distribution
License: MIT
Provides: $1 /bin/sh /bin/bash coreutils sed /usr/sbin/groupadd /usr/sbin/useradd
%description
%files
END
  inside rpmbuild -bb --quiet --define '_buildhost localhost' --define '_rpmdir /dist' /system.spec
  inside rpm --upgrade --force --force-debian /dist/x86_64/system-1-1.x86_64.rpm
}

# Takes --provides or --requires, and files.
elf_dependencies() { printf '%s\n' "${@:2}" | "$packaging/lib/rpm/elfdeps" "$1" | sort -u; }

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
hipvet certs issue --dir "$work/pki" --inventory - <<<127.0.0.1 >/dev/null
expect "lintian" 0 lintian --allow-root --fail-on error,warning "dist/${deb##*/}"
boot

expect "apt install" 0 inside apt-get install --yes "$deb"
expect "dpkg --verify" 0 test -z "$(inside dpkg --verify hipvet)"
expect "manual pages" 0 inside man hipvet hipvetd
expect "completion" 0 inside bash -c '. /usr/share/bash-completion/completions/hipvet; complete -p hipvet'
expect "systemd-analyze verify" 0 inside sh -c '! systemd-analyze verify hipvetd.service 2>&1 | grep .'
expect "systemd-analyze security" 0 inside systemd-analyze security --threshold=30 hipvetd.service
expect "without certificates it does not start" 1 inside systemctl start hipvetd
give_certificates
install_nvidia_helpers
expect "with them it does" 0 inside systemctl enable --now hipvetd
expect "NVIDIA's device files were made" 0 inside test -c /run/nvidia-uvm -a -c /run/nvidiactl
expect "under a device rule that is in force" 1 inside test -e /run/disk
expect "the daemon may open AMD's" 0 inside ps --format supgrp --pid "$(daemon_pid)"
said 'render'
expect "and finds no GPU" 3 vet
said 'no GPU hardware'
simulate
mkdir "$root/etc/systemd/system/hipvetd.service.d"
sed -n '/^\[Service\]/,/^ProtectHome/p' docs/deployment.md >"$root/etc/systemd/system/hipvetd.service.d/manual.conf"
inside systemctl daemon-reload
expect "the manual's changes to the unit" 0 inside systemctl restart hipvetd
inside rm -r /etc/systemd/system/hipvetd.service.d
inside systemctl daemon-reload
expect "root needs no certificate" 0 inside hipvet run --hosts unix:/run/hipvet/socket --allow-simulated device
make_newer_deb
upgrade_and_remove "dpkg --install /dist/newer.deb" "dpkg --remove hipvet"

play() {
  inside "$checks/bin/ansible-playbook" --inventory 127.0.0.1, --connection local "$@" \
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
expect "and with another port" 0 play --extra-vars hipvet_port=7000
port=7000 expect "moves the daemon there" 0 vet device
inside dpkg --purge hipvet &>/dev/null
inside sh -c 'rm -r /etc/hipvet && userdel hipvet'

glibc=$(elf_dependencies --provides "$libraries"/x86_64-conda-linux-gnu/sysroot/lib64/*.so.[0-9])
mapfile -t files < <(find "$work"/hipvet/{bin,lib} -type f ! -name hipvet-slurm -exec chmod +x {} + -print)
elf_dependencies --requires "${files[@]}" >"$work/needed"
expect "rpm sees what the programs need" 0 grep '^libc.so.6(GLIBC_' "$work/needed"
expect "which is nothing but glibc 2.28" 1 grep -vxF -e "$glibc" -e 'rtld(GNU_HASH)' \
  -e "$(elf_dependencies --provides "${files[@]}")" "$work/needed"
install_system_rpm "$(grep -vF GLIBC_2.28 <<<"$glibc" | xargs)"
expect "an older glibc is refused" 1 inside rpm --install --force-debian "$rpm"
said 'GLIBC_2.28.* is needed by hipvet'
install_system_rpm "$(xargs <<<"$glibc")"
expect "the role's dnf task" 0 play --extra-vars '{hipvet_uses_deb: false, ansible_facts: {pkg_mgr: dnf}}'
expect "rpm --verify" 0 inside rpm --verify --noconfig hipvet
upgrade_and_remove "rpm --reinstall --force-debian $rpm" "rpm --erase --force-debian hipvet"
