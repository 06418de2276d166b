#include "server/harness/arena.h"

#include <sys/mman.h>

#include "server/harness/checks.h"

namespace hipvet {
namespace {

constexpr size_t kAlignment = 256;
// Small pages are the harder test, since a copy must gather many, but touching and pinning them is
// slow. So only the start of a mapping has them, which is where all small buffers lie.
constexpr size_t kSmallPagesUpTo = 4 * kMiB;

absl::Status Map(Allocation& allocation) {
  allocation.data =
      mmap(nullptr, allocation.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (allocation.data == MAP_FAILED)
    return absl::ErrnoToStatus(errno, "cannot allocate host memory");
  if (allocation.bytes > kSmallPagesUpTo) {
    madvise(static_cast<char*>(allocation.data) + kSmallPagesUpTo,
            allocation.bytes - kSmallPagesUpTo, MADV_HUGEPAGE);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Allocation> Allocate(Memory memory, size_t bytes) {
  Allocation allocation = {memory, nullptr, bytes};
  void*& data = allocation.data;
  switch (memory) {
    case Memory::kPageable:
      RETURN_IF_ERROR(Map(allocation));
      break;
    case Memory::kPinned:
      HIP_TRY(hipHostMalloc(&data, bytes, hipHostMallocDefault));
      break;
    case Memory::kRegistered:
      RETURN_IF_ERROR(Map(allocation));
      HIP_TRY(hipHostRegister(data, bytes, hipHostRegisterDefault));
      break;
    case Memory::kMapped:
      HIP_TRY(hipHostMalloc(&data, bytes,
                            hipHostMallocMapped | hipHostMallocPortable | hipHostMallocCoherent));
      break;
    case Memory::kManaged:
      HIP_TRY(hipMallocManaged(&data, bytes, hipMemAttachGlobal));
      break;
    case Memory::kDevice:
      HIP_TRY(hipMalloc(&data, bytes));
      break;
  }
  if (data == nullptr) return Failure("an allocation succeeded, but gave a null pointer");
  return allocation;
}

absl::Status Free(const Allocation& allocation) {
  switch (allocation.memory) {
    case Memory::kRegistered:
      HIP_TRY(hipHostUnregister(allocation.data));
      [[fallthrough]];
    case Memory::kPageable:
      munmap(allocation.data, allocation.bytes);
      break;
    case Memory::kPinned:
    case Memory::kMapped:
      HIP_TRY(hipHostFree(allocation.data));
      break;
    case Memory::kManaged:
    case Memory::kDevice:
      HIP_TRY(hipFree(allocation.data));
      break;
  }
  return absl::OkStatus();
}

// What the largest quick case needs: a few arrays of a million doubles.
size_t Arena::KeptBytes(Memory memory) {
  switch (memory) {
    case Memory::kPageable:
      return 34 * kMiB;
    case Memory::kDevice:
      return 26 * kMiB;
    case Memory::kPinned:
    case Memory::kRegistered:
      return 18 * kMiB;
    default:
      return 2 * kMiB;
  }
}

absl::StatusOr<uint8_t*> Arena::Take(size_t bytes) {
  const size_t capacity = KeptBytes(kept_.memory);
  if (bytes > capacity - taken_) {
    ASSIGN_OR_RETURN(const Allocation allocation, Allocate(kept_.memory, bytes));
    return static_cast<uint8_t*>(extra_.emplace_back(allocation).data);
  }
  if (kept_.data == nullptr) {
    ASSIGN_OR_RETURN(kept_, Allocate(kept_.memory, capacity));
  }
  const size_t start =
      std::exchange(taken_, taken_ + (bytes + kAlignment - 1) / kAlignment * kAlignment);
  return static_cast<uint8_t*>(kept_.data) + start;
}

absl::Status Arena::Reset() {
  taken_ = 0;
  absl::Status status;
  for (const Allocation& allocation : std::exchange(extra_, {})) status.Update(Free(allocation));
  return status;
}

}  // namespace hipvet
