// Faults in allocating and freeing memory, and in describing a pointer.
#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

namespace hipvet::faults {
namespace {

char* Bytes(void* pointer) { return static_cast<char*>(pointer); }

FAULT("pitch_too_small", "hipMallocPitch rounds a width of over 512 down.") {
  api.hipMallocPitch = [](void** pointer, size_t* pitch, size_t width, size_t height) {
    const hipError_t error = real.hipMallocPitch(pointer, pitch, width, height);
    if (Fires(width > 512 && width % 256 != 0)) *pitch = width / 256 * 256;
    return error;
  };
}

FAULT("allocations_overlap", "Two live allocations of 32 to 128 KiB share memory.") {
  static void* twice = nullptr;
  static void* latest = nullptr;
  static size_t latest_bytes = 0;
  api.hipMalloc = [](void** pointer, size_t bytes) {
    if (pointer == nullptr || bytes < 32 << 10 || bytes >= 128 << 10)
      return real.hipMalloc(pointer, bytes);
    if (Fires(latest != nullptr && twice == nullptr && bytes <= latest_bytes)) {
      *pointer = twice = latest;
      return hipSuccess;
    }
    // With room for a larger successor.
    const hipError_t error = real.hipMalloc(pointer, latest_bytes = 4 * bytes);
    latest = *pointer;
    return error;
  };
  api.hipFree = [](void* pointer) {
    if (pointer != nullptr && pointer == twice) return hipSuccess;  // Leaked, as it has two owners.
    if (pointer == latest) latest = nullptr;
    return real.hipFree(pointer);
  };
}

FAULT("memory_bit_decays",
      "A bit of device memory changes, 20 MiB into the latest large allocation.",
      .needs_standard = true) {
  static std::atomic<char*> cell = nullptr;
  api.hipMalloc = [](void** pointer, size_t bytes) {
    const hipError_t error = real.hipMalloc(pointer, bytes);
    if (error == hipSuccess && bytes > 20 << 20) cell = Bytes(*pointer) + (20 << 20);
    return error;
  };
  api.hipFree = [](void* pointer) {
    cell = nullptr;
    return real.hipFree(pointer);
  };
  api.hipStreamSynchronize = [](hipStream_t stream) {
    const hipError_t error = real.hipStreamSynchronize(stream);
    if (char byte = 0; Fires(cell != nullptr)) {
      real.hipMemcpy(&byte, cell, 1, hipMemcpyDeviceToHost);
      byte ^= 4;
      real.hipMemcpyWithStream(cell, &byte, 1, hipMemcpyHostToDevice, nullptr);
    }
    return error;
  };
}

FAULT("mapping_off_by_a_word", "hipHostGetDevicePointer gives an address four bytes too high.") {
  api.hipHostGetDevicePointer = [](void** device, auto... rest) {
    const hipError_t error = real.hipHostGetDevicePointer(device, rest...);
    if (Fires(error == hipSuccess)) *device = Bytes(*device) + 4;
    return error;
  };
}

FAULT("pinned_reported_pageable", "hipPointerGetAttributes calls pinned memory unregistered.") {
  api.hipPointerGetAttributes = [](hipPointerAttribute_t* attributes, const void* pointer) {
    const hipError_t error = real.hipPointerGetAttributes(attributes, pointer);
    if (Fires(attributes->type == hipMemoryTypeHost)) attributes->type = hipMemoryTypeUnregistered;
    return error;
  };
}

// hipHostFree waits for the device, as hipDeviceSynchronize does.
FAULT("small_host_free_does_not_wait",
      "hipHostFree of up to 64 KiB keeps the block for later and does not wait for the device.") {
  static Ledger<void*, size_t> small;
  static std::atomic<void*> kept = nullptr;
  api.hipHostMalloc = [](void** pointer, size_t bytes, unsigned flags) {
    if (void* old = kept.exchange(nullptr)) real.hipHostFree(old);
    const hipError_t error = real.hipHostMalloc(pointer, bytes, flags);
    if (error == hipSuccess && bytes > 0 && bytes <= 64 << 10) small.Put(*pointer, bytes);
    return error;
  };
  api.hipHostFree = [](void* pointer) {
    void* none = nullptr;
    return Fires(small.Take(pointer) && kept.compare_exchange_strong(none, pointer))
               ? hipSuccess
               : real.hipHostFree(pointer);
  };
}

// An allocation of no bytes succeeds and gives a null pointer.
FAULT("empty_allocation_keeps_pointer", "hipMalloc of no bytes leaves its output as it was.") {
  api.hipMalloc = [](void** pointer, size_t bytes) {
    return Fires(bytes == 0 && pointer != nullptr) ? hipSuccess : real.hipMalloc(pointer, bytes);
  };
}

// A pointer's attributes describe the memory that it points into.
FAULT("interior_pointer_on_current_gpu",
      "hipPointerGetAttributes gives the current device for an unaligned device pointer.",
      .gpus = 2) {
  api.hipPointerGetAttributes = [](hipPointerAttribute_t* attributes, const void* pointer) {
    const hipError_t error = real.hipPointerGetAttributes(attributes, pointer);
    if (Fires(error == hipSuccess && attributes->type == hipMemoryTypeDevice &&
              Address(pointer) % 256 != 0 && attributes->device != CurrentDevice())) {
      attributes->device = CurrentDevice();
    }
    return error;
  };
}

}  // namespace
}  // namespace hipvet::faults
