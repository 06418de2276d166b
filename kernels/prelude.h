// What differs between the three compilers of device code: hipRTC, nvcc and the simulator's.
#ifndef HIPVET_KERNELS_PRELUDE_H_
#define HIPVET_KERNELS_PRELUDE_H_

#include "kernels/shared.h"

#if defined(__HIPCC_RTC__)

// Cooperative groups are built in, and the worker defines HIPVET_WAVE_SIZE.
#define HIPVET_PAUSE() __builtin_amdgcn_s_sleep(8)
#define HIPVET_AWAIT_COPIES(group) (group).sync()

#elif defined(__CUDACC__)

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#define HIPVET_WAVE_SIZE 32
#define HIPVET_PAUSE() __nanosleep(250)
#define HIPVET_AWAIT_COPIES(group) cooperative_groups::wait(group)

#endif  // The simulator defines all of it before it includes a kernel.

#ifndef HIPVET_KERNEL
#define HIPVET_KERNEL extern "C" __global__
#define HIPVET_VARIABLE __device__
extern __shared__ __attribute__((aligned(16))) unsigned char hipvet_shared_memory[];
#endif

namespace hipvet::kernels {

namespace cg = cooperative_groups;

// Both are worked out from the built-in indices, so that a group's own answers can be checked.
__device__ inline u32 RankInBlock() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline u32 RankInGrid() {
  const u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return block * (blockDim.x * blockDim.y * blockDim.z) + RankInBlock();
}

template <typename T>
__device__ T* SharedMemory() {
  return reinterpret_cast<T*>(hipvet_shared_memory);
}

// Calls body(tile) with this thread's static tile of `size` threads.
template <u32 kSize = HIPVET_WAVE_SIZE, typename Body>
__device__ void WithTile(u32 size, Body body) {
  if (size == kSize) {
    body(cg::tiled_partition<kSize>(cg::this_thread_block()));
  } else if constexpr (kSize > 1) {
    WithTile<kSize / 2>(size, body);
  }
}

}  // namespace hipvet::kernels

#endif  // HIPVET_KERNELS_PRELUDE_H_
