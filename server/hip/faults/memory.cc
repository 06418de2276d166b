// Faults in pitched copies, memsets, symbols and allocation.
#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

char* Bytes(void* pointer) { return static_cast<char*>(pointer); }

FAULT("copy_2d_odd_pitch", "An asynchronous 2D copy rounds an odd destination pitch down.") {
  api.hipMemcpy2DAsync = [](void* to, size_t pitch, const void* from, size_t from_pitch,
                            size_t width, size_t height, auto... rest) {
    return real.hipMemcpy2DAsync(to, pitch - Fires(pitch % 2 == 1 && pitch > width && height > 1),
                                 from, from_pitch, width, height, rest...);
  };
}

FAULT("copy_2d_tall", "A 2D copy of over 256 rows copies only 256.") {
  api.hipMemcpy2D = [](void* to, size_t pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
    return real.hipMemcpy2D(to, pitch, from, from_pitch, width, Fires(height > 256) ? 256 : height,
                            kind);
  };
}

FAULT("copy_2d_managed_refused", "A 2D copy into managed memory at an offset is refused.",
      .hidden_by = kNoManagedMemory) {
  api.hipMemcpy2D = [](void* to, auto... rest) {
    const bool odd = Address(to) % 256 != 0;
    return Fires(odd && TypeOf(to) == hipMemoryTypeManaged) ? hipErrorInvalidValue
                                                            : real.hipMemcpy2D(to, rest...);
  };
}

FAULT("copy_3d_ignores_z", "An asynchronous 3D copy ignores the source's z position.") {
  api.hipMemcpy3DAsync = [](const hipMemcpy3DParms* given, hipStream_t stream) {
    hipMemcpy3DParms copy = *given;
    if (Fires(copy.srcPos.z != 0)) copy.srcPos.z = 0;
    return real.hipMemcpy3DAsync(&copy, stream);
  };
}

FAULT("pitch_too_small", "hipMallocPitch rounds a width of over 512 down.") {
  api.hipMallocPitch = [](void** pointer, size_t* pitch, size_t width, size_t height) {
    const hipError_t error = real.hipMallocPitch(pointer, pitch, width, height);
    if (Fires(width > 512 && width % 256 != 0)) *pitch = width / 256 * 256;
    return error;
  };
}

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

FAULT("symbol_offset_ignored", "hipMemcpyFromSymbolAsync ignores its offset.",
      .hidden_by = Without(Capability::kRegistration)) {
  api.hipMemcpyFromSymbolAsync = [](void* to, const void* symbol, size_t bytes, size_t offset,
                                    auto... rest) {
    return real.hipMemcpyFromSymbolAsync(to, symbol, bytes, Fires(offset != 0) ? 0 : offset,
                                         rest...);
  };
}

FAULT("symbol_copy_on_null_stream",
      "hipMemcpyToSymbolAsync goes to the null stream rather than a non-blocking one.",
      .hidden_by = Without(Capability::kRegistration)) {
  api.hipMemcpyToSymbolAsync = [](const void* symbol, const void* from, size_t bytes, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
    return real.hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind,
                                       Fires(IsNonBlocking(stream)) ? nullptr : stream);
  };
}

FAULT("variable_has_a_shadow",
      "hipModuleGetGlobal gives a copy of the variable, which kernels never see.") {
  api.hipModuleGetGlobal = [](void** address, size_t* bytes, auto... rest) {
    const hipError_t error = real.hipModuleGetGlobal(address, bytes, rest...);
    return Fires(error == hipSuccess) ? real.hipMalloc(address, *bytes) : error;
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

}  // namespace
}  // namespace hipvet::faults
