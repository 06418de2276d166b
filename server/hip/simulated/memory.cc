// HIP's allocation calls. All memory is the host's; only the books say what it stands for.
#include "server/hip/simulated/memory.h"

#include <cstdlib>
#include <map>
#include <optional>

#include "absl/base/no_destructor.h"
#include "server/hip/simulated/scheduler.h"

namespace hipvet::simulated {
namespace {

constexpr size_t kAlignment = 256;

struct Allocation {
  size_t bytes;
  hipMemoryType type;
  int device;
  bool owned;  // Rather than registered.
};

class Books {
 public:
  void Add(const void* pointer, const Allocation& allocation) {
    const std::lock_guard lock(mutex_);
    allocations_[Address(pointer)] = allocation;
  }

  std::optional<Allocation> Containing(const void* pointer) {
    const std::lock_guard lock(mutex_);
    const auto found = allocations_.lower_bound(Address(pointer));
    if (found == allocations_.end() || Address(pointer) - found->first >= found->second.bytes)
      return std::nullopt;
    return found->second;
  }

  bool Remove(const void* pointer, bool owned) {
    const std::lock_guard lock(mutex_);
    const auto found = allocations_.find(Address(pointer));
    if (found == allocations_.end() || found->second.owned != owned) return false;
    allocations_.erase(found);
    return true;
  }

  size_t FreeBytes(int device) {
    const std::lock_guard lock(mutex_);
    size_t free = kDeviceMemoryBytes;
    for (const auto& [address, allocation] : allocations_) {
      if (allocation.type == hipMemoryTypeDevice && allocation.device == device) {
        free -= std::min(free, allocation.bytes);
      }
    }
    return free;
  }

 private:
  static uintptr_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

  std::mutex mutex_;
  std::map<uintptr_t, Allocation, std::greater<>> allocations_;
};

Books& TheBooks() {
  static absl::NoDestructor<Books> books;
  return *books;
}

hipError_t Allocate(void** pointer, size_t bytes, hipMemoryType type,
                    int device = CurrentDevice()) {
  if (pointer == nullptr) return Return(hipErrorInvalidValue);
  *pointer = nullptr;
  if (bytes == 0) return Return();
  if ((type == hipMemoryTypeDevice && bytes > TheBooks().FreeBytes(device)) ||
      posix_memalign(pointer, kAlignment, bytes) != 0) {
    return Return(hipErrorOutOfMemory);
  }
  TheBooks().Add(*pointer, {bytes, type, device, true});
  return Return();
}

// As real runtimes do, it first waits for the device.
hipError_t Release(void* pointer, bool owned) {
  const std::optional<Allocation> allocation = TheBooks().Containing(pointer);
  if (!allocation) return Return(pointer == nullptr && owned ? hipSuccess : hipErrorInvalidValue);
  const hipError_t waited = AwaitDevice(allocation->device);
  if (!TheBooks().Remove(pointer, owned)) return Return(hipErrorInvalidValue);
  if (owned) std::free(pointer);
  return waited;
}

}  // namespace

hipMemoryType TypeOf(const void* pointer) {
  const std::optional<Allocation> allocation = TheBooks().Containing(pointer);
  return allocation ? allocation->type : hipMemoryTypeUnregistered;
}

extern "C" {

hipError_t hipMalloc(void** pointer, size_t bytes) {
  return Allocate(pointer, bytes, hipMemoryTypeDevice);
}
hipError_t hipFree(void* pointer) { return Release(pointer, true); }
hipError_t hipHostFree(void* pointer) { return Release(pointer, true); }
hipError_t hipHostUnregister(void* pointer) { return Release(pointer, false); }

hipError_t hipMallocManaged(void** pointer, size_t bytes, unsigned /*flags*/) {
  return Allocate(pointer, bytes, hipMemoryTypeManaged);
}

hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return Allocate(pointer, bytes, hipMemoryTypeHost);
}

hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  *pitch = (width + kAlignment - 1) / kAlignment * kAlignment;
  return hipMalloc(pointer, *pitch * height);
}

hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t stream) {
  return Allocate(pointer, bytes, hipMemoryTypeDevice, Resolve(stream).device);
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  Enqueue(Resolve(stream), [pointer] {
    if (TheBooks().Remove(pointer, true)) std::free(pointer);
  });
  return Return();
}

hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  if (pointer == nullptr || bytes == 0) return Return(hipErrorInvalidValue);
  TheBooks().Add(pointer, {bytes, hipMemoryTypeHost, CurrentDevice(), false});
  return Return();
}

hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned /*flags*/) {
  return TypeOf(host) == hipMemoryTypeHost ? Answer(device, host) : Return(hipErrorInvalidValue);
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  *free = TheBooks().FreeBytes(CurrentDevice());
  return Answer(total, kDeviceMemoryBytes);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  const std::optional<Allocation> allocation = TheBooks().Containing(pointer);
  if (!allocation) return Answer(attributes, hipPointerAttribute_t{hipMemoryTypeUnregistered, -2});
  void* address = const_cast<void*>(pointer);
  return Answer(attributes,
                hipPointerAttribute_t{allocation->type, allocation->device, address,
                                      allocation->type == hipMemoryTypeDevice ? nullptr : address,
                                      allocation->type == hipMemoryTypeManaged});
}

}  // extern "C"
}  // namespace hipvet::simulated
