#!/usr/bin/env bash
# Runs the tarball in a root that holds nothing else but glibc 2.28, and against real releases of
# ROCm, sound and broken, on a machine without a GPU.
# shellcheck source=tests/deploy/common.sh
source "$(dirname "$0")/common.sh"
sound=$(environment rocm)
aborts=$(environment rocm-aborts)
exits=$(environment rocm-exits)
isolate "$@"
unpack

root=$work/root
mkdir -p "$root"/{dev,lib64,proc,tmp}
chmod 1777 "$root/tmp"
cp -L "$libraries"/x86_64-conda-linux-gnu/sysroot/lib64/{ld-linux-x86-64,lib{c,dl,m,pthread,resolv,rt}}.so.[0-9] \
  "$root/lib64"
cp -R "$work/hipvet" "$root/a folder"
mount --rbind /dev "$root/dev"
mount -t proc none "$root/proc"
expect "the old root is glibc 2.28" 0 chroot "$root" /lib64/ld-linux-x86-64.so.2 /lib64/libc.so.6
said 'version 2\.28'
expect "a job passes there, as nobody" 0 chroot --userspec=65534:65534 "$root" \
  "/a folder/bin/hipvet" run --local --runtime simulated --state-dir /tmp/state

vet() { hipvet run --local --state-dir "$work/state" --rocm-path "$1"; }
expect "ROCm 6.3.3 starts beside our libraries" 3 vet "$sound"
said 'no GPU hardware.*hipErrorNoDevice'
expect "ROCm 6.0.2 takes only its worker down" 3 vet "$aborts"
said 'runtime aborted'
expect "ROCm 6.1.0 gets as far as looking for GPUs" 3 vet "$exits"

# An MI300X that no driver has claimed.
mount -t tmpfs none /sys/bus/pci/devices
gpu=/sys/bus/pci/devices/0000:85:00.0
mkdir "$gpu"
echo 0x1002 >"$gpu/vendor"
echo 0x74a1 >"$gpu/device"
echo 0x120000 >"$gpu/class"
expect "a GPU without its module is nonconformant" 1 vet "$sound"
said 'modprobe amdgpu'
