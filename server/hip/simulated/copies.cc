// HIP's copies and memsets, which block where real runtimes do.
#include <cstring>

#include "server/hip/simulated/memory.h"
#include "server/hip/simulated/scheduler.h"

namespace hipvet::simulated {
namespace {

enum class Call { kBlocking, kAsync, kWaitsAlways };

// Every copy and memset is of a box. A plain one is a single row.
struct Box {
  char* start;
  size_t pitch = 0;
  size_t slice = 0;

  char* Row(size_t y, size_t z) const { return start + z * slice + y * pitch; }
};

Box Rows(const void* start, size_t pitch) {
  return {static_cast<char*>(const_cast<void*>(start)), pitch};
}

Box Within(const hipPitchedPtr& memory, const hipPos& position = {}) {
  Box box = {static_cast<char*>(memory.ptr), memory.pitch, memory.pitch * memory.ysize};
  box.start = box.Row(position.y, position.z) + position.x;
  return box;
}

bool Empty(const hipExtent& extent) { return extent.width * extent.height * extent.depth == 0; }

template <typename Visit>
hipError_t ForEachRow(const hipExtent& extent, hipStream_t stream, bool wait, Visit visit) {
  const Ticket ticket = Enqueue(Resolve(stream), [=] {
    for (size_t z = 0; z < extent.depth; ++z) {
      for (size_t y = 0; y < extent.height; ++y) visit(y, z);
    }
  });
  return wait ? Await(ticket) : Return();
}

// A copy with pageable memory always waits, and one within the devices never does.
hipError_t Copy(Box to, Box from, hipExtent extent, hipMemcpyKind kind, hipStream_t stream,
                Call call) {
  if (Empty(extent)) return Return();
  if (to.start == nullptr || from.start == nullptr) return Return(hipErrorInvalidValue);
  if (static_cast<unsigned>(kind) > hipMemcpyDefault) return Return(hipErrorInvalidMemcpyDirection);
  if (extent.width > to.pitch || extent.width > from.pitch)
    return Return(hipErrorInvalidPitchValue);
  const auto [lower, higher] = std::minmax({TypeOf(to.start), TypeOf(from.start)});
  const bool within_devices = lower == hipMemoryTypeDevice && higher == hipMemoryTypeDevice;
  const bool wait = lower == hipMemoryTypeUnregistered || call == Call::kWaitsAlways ||
                    (call == Call::kBlocking && !within_devices);
  return ForEachRow(extent, stream, wait, [=](size_t y, size_t z) {
    std::memmove(to.Row(y, z), from.Row(y, z), extent.width);
  });
}

hipError_t Copy(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream,
                Call call) {
  return Copy(Rows(to, bytes), Rows(from, bytes), {bytes, 1, 1}, kind, stream, call);
}

hipError_t Copy(const hipMemcpy3DParms* copy, hipStream_t stream, Call call) {
  if (copy == nullptr) return Return(hipErrorInvalidValue);
  return Copy(Within(copy->dstPtr, copy->dstPos), Within(copy->srcPtr, copy->srcPos), copy->extent,
              copy->kind, stream, call);
}

// The extent's width counts elements.
template <typename T>
hipError_t Set(Box to, T value, hipExtent extent, hipStream_t stream, Call call) {
  if (Empty(extent)) return Return();
  if (to.start == nullptr) return Return(hipErrorInvalidValue);
  const bool wait = call == Call::kBlocking && TypeOf(to.start) != hipMemoryTypeDevice;
  return ForEachRow(extent, stream, wait, [=](size_t y, size_t z) {
    std::fill_n(reinterpret_cast<T*>(to.Row(y, z)), extent.width, value);
  });
}

template <typename T>
hipError_t Set(void* to, T value, size_t count, hipStream_t stream, Call call) {
  return Set(Rows(to, 0), value, {count, 1, 1}, stream, call);
}

using enum Call;

}  // namespace

extern "C" {

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return Copy(to, from, bytes, kind, nullptr, kBlocking);
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  return Copy(to, from, bytes, kind, stream, kAsync);
}

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                               hipStream_t stream) {
  return Copy(to, from, bytes, kind, stream, kWaitsAlways);
}

#define HIPVET_TYPED_COPY(name, kind)                                                              \
  hipError_t name(void* to, void* from, size_t bytes) { return hipMemcpy(to, from, bytes, kind); } \
  hipError_t name##Async(void* to, void* from, size_t bytes, hipStream_t stream) {                 \
    return hipMemcpyAsync(to, from, bytes, kind, stream);                                          \
  }
HIPVET_TYPED_COPY(hipMemcpyHtoD, hipMemcpyHostToDevice)
HIPVET_TYPED_COPY(hipMemcpyDtoH, hipMemcpyDeviceToHost)
HIPVET_TYPED_COPY(hipMemcpyDtoD, hipMemcpyDeviceToDevice)

hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                              size_t bytes, hipStream_t stream) {
  if (!IsDevice(to_device) || !IsDevice(from_device)) return Return(hipErrorInvalidDevice);
  return hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  return hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, nullptr);
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  return Copy(Rows(to, to_pitch), Rows(from, from_pitch), {width, height, 1}, kind, nullptr,
              kBlocking);
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                            size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream) {
  return Copy(Rows(to, to_pitch), Rows(from, from_pitch), {width, height, 1}, kind, stream, kAsync);
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms* copy) { return Copy(copy, nullptr, kBlocking); }
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* copy, hipStream_t stream) {
  return Copy(copy, stream, kAsync);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HIPVET_MEMSET(name, Parameter, Element)                                         \
  hipError_t name(void* to, Parameter value, size_t count) {                            \
    return Set<Element>(to, value, count, nullptr, kBlocking);                          \
  }                                                                                     \
  hipError_t name##Async(void* to, Parameter value, size_t count, hipStream_t stream) { \
    return Set<Element>(to, value, count, stream, kAsync);                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
HIPVET_MEMSET(hipMemset, int, uint8_t)
HIPVET_MEMSET(hipMemsetD8, uint8_t, uint8_t)
HIPVET_MEMSET(hipMemsetD16, uint16_t, uint16_t)
HIPVET_MEMSET(hipMemsetD32, int, uint32_t)

hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return Set<uint8_t>(Rows(to, pitch), value, {width, height, 1}, nullptr, kBlocking);
}

hipError_t hipMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
  return Set<uint8_t>(Rows(to, pitch), value, {width, height, 1}, stream, kAsync);
}

hipError_t hipMemset3D(hipPitchedPtr to, int value, hipExtent extent) {
  return Set<uint8_t>(Within(to), value, extent, nullptr, kBlocking);
}

hipError_t hipMemset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
  return Set<uint8_t>(Within(to), value, extent, stream, kAsync);
}

}  // extern "C"
}  // namespace hipvet::simulated
