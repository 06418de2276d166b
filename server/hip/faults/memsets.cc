// Faults in memsets.
#include <tuple>

#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

namespace hipvet::faults {
namespace {

FAULT("memset_16_swapped", "hipMemsetD16Async swaps the bytes of its value.") {
  api.hipMemsetD16Async = [](void* to, uint16_t value, auto... rest) {
    Fires();
    return real.hipMemsetD16Async(to, __builtin_bswap16(value), rest...);
  };
}

FAULT("memset_32_short", "hipMemsetD32 of over 1 MiB leaves out its last word.") {
  api.hipMemsetD32 = [](void* to, int value, size_t count) {
    return real.hipMemsetD32(to, value, count - Fires(count > 1 << 18));
  };
}

FAULT("memset_zero_skipped", "hipMemset to 0 does nothing, as if memory were clear already.") {
  api.hipMemset = [](void* to, int value, size_t bytes) {
    return Fires(value == 0 && to != nullptr) ? hipSuccess : real.hipMemset(to, value, bytes);
  };
}

FAULT("memset_2d_fills_padding", "hipMemset2D also writes the byte after each row.") {
  api.hipMemset2D = [](void* to, size_t pitch, int value, size_t width, size_t height) {
    return real.hipMemset2D(to, pitch, value, width + Fires(pitch > width), height);
  };
}

FAULT("memset_3d_one_slice", "hipMemset3DAsync fills only the first slice.") {
  api.hipMemset3DAsync = [](hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
    if (Fires(extent.depth > 1)) extent.depth = 1;
    return real.hipMemset3DAsync(to, value, extent, stream);
  };
}

FAULT("memset_out_of_order", "On a high-priority stream a memset does not wait its turn.",
      .hidden_by = kNoPriorities) {
  api.hipMemsetD32Async = [](void* to, int value, size_t count, hipStream_t stream) {
    return real.hipMemsetD32Async(to, value, count,
                                  Fires(IsHighPriority(stream)) ? SideStream() : stream);
  };
}

// hipMemsetD16 sets as many values as it is told to.
FAULT("memset_16_unaligned_tail",
      "hipMemsetD16 that starts and ends in the middle of a word leaves out its last value.") {
  api.hipMemsetD16 = [](hipDeviceptr_t to, uint16_t value, size_t count) {
    if (Fires(Address(to) % 4 == 2 && count > 2 && count % 2 == 0)) --count;
    return real.hipMemsetD16(to, value, count);
  };
}

// An asynchronous memset is ordered within the stream that it is given.
FAULT("memset_2d_on_null_stream",
      "hipMemset2DAsync with padding goes to the null stream rather than a non-blocking one.") {
  api.hipMemset2DAsync = [](void* to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
    if (Fires(width > 0 && width < pitch && height > 1 && IsNonBlocking(stream))) stream = nullptr;
    return real.hipMemset2DAsync(to, pitch, value, width, height, stream);
  };
}

// By stream: the pointer, value and size of its latest command, if that was a hipMemsetAsync.
Ledger<hipStream_t, std::tuple<void*, int, size_t>> latest_fills;
void ForgetLatestFill(hipStream_t stream) { latest_fills.Take(stream); }

// hipMemsetAsync fills the first sizeBytes bytes with the value, whatever they held.
FAULT("repeated_memset_is_elided",
      "A hipMemsetAsync equal to its stream's last command is dropped, whoever wrote between.") {
  WatchQueuedWork(api, ForgetLatestFill);
  WatchNewStreams(api, ForgetLatestFill);
  api.hipMemsetAsync = [](void* to, int value, size_t bytes, hipStream_t stream) {
    const std::tuple<void*, int, size_t> fill(to, value, bytes);
    const bool live = bytes > 0 && IsLive(stream);
    const bool repeated = latest_fills.Take(stream) == fill;
    if (Fires(live && repeated)) return hipSuccess;
    const hipError_t error = real.hipMemsetAsync(to, value, bytes, stream);
    if (error == hipSuccess && live) latest_fills.Put(stream, fill);
    return error;
  };
}

}  // namespace
}  // namespace hipvet::faults
