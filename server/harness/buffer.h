#ifndef HIPVET_SERVER_HARNESS_BUFFER_H_
#define HIPVET_SERVER_HARNESS_BUFFER_H_

#include <cstddef>
#include <cstdint>

#include "kernels/shared.h"
#include "server/hip/abi.h"

namespace hipvet {

using kernels::Pattern;

inline constexpr size_t kKiB = size_t{1} << 10;
inline constexpr size_t kMiB = size_t{1} << 20;
inline constexpr size_t kGiB = size_t{1} << 30;

enum class Memory {
  kPageable,
  kPinned,
  kRegistered,
  kMapped,  // Pinned and coherent, so that kernels and the host can both use it as they run.
  kManaged,
  kDevice,
};

// Managed memory counts as the device's, as it does in a copy's direction.
constexpr bool OnHost(Memory memory) { return memory < Memory::kManaged; }

constexpr hipMemcpyKind Direction(Memory from, Memory to) {
  if (OnHost(from)) return OnHost(to) ? hipMemcpyHostToHost : hipMemcpyHostToDevice;
  return OnHost(to) ? hipMemcpyDeviceToHost : hipMemcpyDeviceToDevice;
}

// Memory that lasts until its case ends, with guard bytes on both sides.
struct Buffer {
  static constexpr size_t kGuardBytes = 256;

  // For memory that the scenario allocated itself, which has no guards.
  static Buffer Bare(Memory memory, int gpu, void* data, size_t size) {
    return {memory, gpu, static_cast<uint8_t*>(data), size, 0};
  }

  // A part of it, whose guards are the bytes beside that part. Fill it before use.
  Buffer Part(size_t offset, size_t part_size) const {
    return {memory, gpu, data + offset, part_size, guard};
  }

  template <typename T>
  T* As() const {
    return reinterpret_cast<T*>(data);
  }

  Memory memory = Memory::kPageable;
  int gpu = 0;
  uint8_t* data = nullptr;
  size_t size = 0;
  size_t guard = kGuardBytes;
  Pattern background = {};  // What it was last filled with, guards included.
};

// The buffer as it should be: `inside` between guards that still hold the background. Byte i of a
// buffer is byte kGuardBytes + i of its pattern.
inline kernels::Spans SpansOf(const Buffer& buffer, const Pattern& inside) {
  constexpr size_t kStart = Buffer::kGuardBytes;
  return {{{buffer.data - buffer.guard, buffer.guard, buffer.background, kStart - buffer.guard},
           {buffer.data, buffer.size, inside, kStart},
           {buffer.data + buffer.size, buffer.guard, buffer.background, kStart + buffer.size}}};
}

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_BUFFER_H_
