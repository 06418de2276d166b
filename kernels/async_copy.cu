#include "kernels/prelude.h"
#ifdef __HIPCC_RTC__
// The header uses three of std's type traits, which hipRTC has only under its own name.
#define std __hip_internal
#include <hip/cooperative_groups/memcpy_async.h>
#undef std
#endif

namespace hipvet::kernels {

// Copies `count` elements into shared memory and back out, so that out[i] = in[count - 1 - i] + 1.
// Reversed, each thread reads what another wave copied. It needs 2 * count + 1 elements at
// `landed`.
template <typename T>
__device__ void ReverseThroughShared(T* out, const T* in, u32 count, bool layout_form, T* landed) {
  const cg::thread_block block = cg::this_thread_block();
  const auto copy = [&](T* to, const T* from, u32 room) {
    if (layout_form) {
      cg::memcpy_async(block, to, room, from, count);  // The smaller of the two counts.
    } else {
      cg::memcpy_async(block, to, from, count * sizeof(T));
    }
    HIPVET_AWAIT_COPIES(block);
  };
  T* leaving = landed + count + 1;
  // Each byte differs from what should land there, and the one past the end from an overrun.
  for (u32 i = threadIdx.x; i <= count; i += blockDim.x) landed[i] = in[i] + T{7};
  block.sync();
  copy(landed, in, count + 1);
  const T overrun = landed[count] == static_cast<T>(in[count] + T{7}) ? T{0} : T{1};
  for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
    leaving[i] = landed[count - 1 - i] + T{1} + overrun;
  }
  block.sync();
  copy(out, leaving, count);
}

HIPVET_KERNEL void ReverseFloats(float* out, const float* in, u32 count, u32 layout_form) {
  ReverseThroughShared(out, in, count, layout_form != 0, SharedMemory<float>());
}

HIPVET_KERNEL void ReverseBytes(u8* out, const u8* in, u32 count, u32 shared_offset) {
  ReverseThroughShared(out, in, count, false, SharedMemory<u8>() + shared_offset);
}

}  // namespace hipvet::kernels
