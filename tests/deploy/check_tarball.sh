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
mkdir -m 1777 "$root/dev/shm"
mknod -m 666 "$root/dev/null" c 1 3
mknod -m 666 "$root/dev/urandom" c 1 9
mount -t proc none "$root/proc"
expect "the old root is glibc 2.28" 0 chroot "$root" /lib64/ld-linux-x86-64.so.2 /lib64/libc.so.6
said 'version 2\.28'
as_nobody() {
  chroot --userspec=65534:65534 "$root" "/a folder/bin/hipvet" run --local --state-dir /tmp/state "$@"
}
expect "a job passes there, as nobody" 0 as_nobody --runtime simulated

old_libraries=$work/old
mkdir "$old_libraries"
for name in libstdc++.so.6 libssl.so.3; do cp "$root/lib64/libdl.so.2" "$old_libraries/$name"; done
expect "LD_LIBRARY_PATH does not replace our libraries" 0 env LD_LIBRARY_PATH="$old_libraries" \
  hipvet run --local --state-dir "$work/state" --runtime simulated device

gpu=$root/sys/bus/pci/devices/0000:85:00.0
mkdir -p "$gpu"
echo 0x1002 >"$gpu/vendor"
echo 0x74a1 >"$gpu/device"
echo 0x120000 >"$gpu/class"
expect "an MI300X without its module is nonconformant" 1 as_nobody
said 'modprobe amdgpu'
node=$root/sys/class/kfd/kfd/topology/nodes/1
mkdir -p "$node"
printf 'simd_count 1216\nlocation_id 34048\ndrm_render_minor 128\n' >"$node/properties"
install -m 660 -g 123 /dev/null "$root/dev/kfd"
expect "one that the user may not open is inconclusive" 3 as_nobody
said 'may not open /dev/kfd.* 123'

vet() { hipvet run --local --state-dir "$work/state" --rocm-path "$1"; }
expect "ROCm 6.3.3 starts beside our libraries" 3 vet "$sound"
said 'no GPU hardware.*hipErrorNoDevice'

# The broken releases die in their compilers, which takes a GPU. The simulator lends them one,
# with its own kernels hidden.
with_a_gpu() {
  local rocm=$work/${1##*/}
  mkdir -p "$rocm/lib"
  ln -s "$1"/lib/* "$rocm/lib"
  rm "$rocm"/lib/libamdhip64*
  "$tools/bin/patchelf" --rename-dynamic-symbols <(echo hipvetKernelImage hidden) \
    --output "$rocm/lib/gpu.so" "$work/hipvet/lib/libhip_simulated.so"
  "$tools/bin/patchelf" --set-rpath "$work/hipvet/lib" --set-soname "$rocm/lib/gpu.so" "$rocm/lib/gpu.so"
  "$libraries/bin/x86_64-conda-linux-gnu-gcc" -shared -fPIC -o "$rocm/lib/libamdhip64.so.6" \
    -Wl,--no-as-needed "$rocm/lib/gpu.so" -xc - <<END
void hipvetSimulate(int gpus, int release, int wave_size);
__attribute__((constructor)) static void start(void) { hipvetSimulate(1, 60000000, 64); }
END
  vet "$rocm"
}
expect "ROCm 6.0.2 finds no GPU" 3 vet "$aborts"
expect "and aborts on one" 1 with_a_gpu "$aborts"
said 'Unable to add internal header'
expect "ROCm 6.1.0 finds no GPU" 3 vet "$exits"
expect "and dies on one" 1 with_a_gpu "$exits"
said 'CRASH +worker/start'
