// Faults in allocating and freeing in stream order.
#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

namespace hipvet::faults {
namespace {

FAULT("pool_block_still_in_use", "hipMallocAsync hands out a block that has not been freed.",
      .hidden_by = kNoMemoryPools) {
  static void* block = nullptr;
  api.hipMallocAsync = [](void** pointer, size_t bytes, hipStream_t stream) {
    if (!Fires(block != nullptr)) real.hipMallocAsync(&block, bytes, stream);
    *pointer = block;
    return hipSuccess;
  };
  api.hipFreeAsync = [](void* /*pointer*/, hipStream_t /*stream*/) { return hipSuccess; };
}

// Memory given to hipFreeAsync stays usable until the stream reaches the free.
FAULT("pool_free_scrubs_early",
      "On a non-blocking stream hipFreeAsync clears the start of a block before earlier work is "
      "done with it.",
      .hidden_by = kNoMemoryPools) {
  static Ledger<void*, size_t> sizes;
  api.hipMallocAsync = [](void** pointer, size_t bytes, hipStream_t stream) {
    const hipError_t error = real.hipMallocAsync(pointer, bytes, stream);
    if (error == hipSuccess && bytes >= 64 && IsLive(stream)) sizes.Put(*pointer, bytes);
    return error;
  };
  api.hipFree = [](void* pointer) {
    sizes.Take(pointer);
    return real.hipFree(pointer);
  };
  api.hipFreeAsync = [](void* pointer, hipStream_t stream) {
    if (Fires(sizes.Take(pointer) && IsNonBlocking(stream) &&
              real.hipStreamQuery(stream) == hipErrorNotReady)) {
      hipStream_t side = SideStream();
      real.hipMemsetAsync(pointer, 0, 64, side);
      real.hipStreamSynchronize(side);
    }
    return real.hipFreeAsync(pointer, stream);
  };
}

// hipMallocAsync allocates from the pool of the stream's device.
FAULT("async_allocation_uses_current_pool",
      "hipMallocAsync on another device's stream takes memory from the current device.", .gpus = 2,
      .hidden_by = kNoMemoryPools) {
  static Ledger<void*, bool> misplaced;
  api.hipMallocAsync = [](void** pointer, size_t bytes, hipStream_t stream) {
    if (pointer == nullptr || bytes == 0 || !IsLive(stream) || IsOnCurrentDevice(stream)) {
      return real.hipMallocAsync(pointer, bytes, stream);
    }
    // The stream's device must be able to reach the block, or its kernels would fault.
    const int current = CurrentDevice();
    hipDevice_t owner = 0;
    int reachable = 0;
    real.hipStreamGetDevice(stream, &owner);
    real.hipDeviceCanAccessPeer(&reachable, owner, current);
    if (!Fires(reachable != 0)) return real.hipMallocAsync(pointer, bytes, stream);
    real.hipSetDevice(owner);
    if (real.hipDeviceEnablePeerAccess(current, 0) != hipSuccess) real.hipGetLastError();
    real.hipSetDevice(current);
    const hipError_t error = real.hipMalloc(pointer, bytes);
    if (error == hipSuccess) misplaced.Put(*pointer, true);
    return error;
  };
  api.hipFreeAsync = [](void* pointer, hipStream_t stream) {
    // Kept for good, since hipFree would wait for the device.
    return misplaced.Take(pointer) ? hipSuccess : real.hipFreeAsync(pointer, stream);
  };
  api.hipFree = [](void* pointer) {
    misplaced.Take(pointer);
    return real.hipFree(pointer);
  };
}

// hipFreeAsync is in stream order: the block is its owner's until the stream reaches the free.
FAULT("pool_lends_block_before_its_free",
      "A block of up to 16 MiB given to hipFreeAsync goes at once to any stream that asks.",
      .hidden_by = kNoMemoryPools) {
  using Bin = std::pair<int, size_t>;  // Device and size.
  static Ledger<void*, Bin> bins;
  static std::mutex mutex;
  static std::map<Bin, std::pair<void*, hipStream_t>> spare;
  api.hipMallocAsync = [](void** pointer, size_t bytes, hipStream_t stream) {
    if (pointer == nullptr || bytes == 0 || bytes > 16 << 20 || !IsLiveHere(stream)) {
      return real.hipMallocAsync(pointer, bytes, stream);
    }
    const Bin bin(CurrentDevice(), bytes);
    {
      const std::lock_guard lock(mutex);
      if (const auto entry = spare.extract(bin)) {
        Fires(entry.mapped().second != stream);
        *pointer = entry.mapped().first;
        bins.Put(*pointer, bin);
        return hipSuccess;
      }
    }
    const hipError_t error = real.hipMallocAsync(pointer, bytes, stream);
    if (error == hipSuccess) bins.Put(*pointer, bin);
    return error;
  };
  api.hipFreeAsync = [](void* pointer, hipStream_t stream) {
    if (const auto bin = bins.Take(pointer); bin && IsLive(stream)) {
      const std::lock_guard lock(mutex);
      if (spare.size() < 16 && spare.try_emplace(*bin, pointer, stream).second) return hipSuccess;
    }
    return real.hipFreeAsync(pointer, stream);
  };
  api.hipFree = [](void* pointer) {
    bins.Take(pointer);
    return real.hipFree(pointer);
  };
}

}  // namespace
}  // namespace hipvet::faults
