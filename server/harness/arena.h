#ifndef HIPVET_SERVER_HARNESS_ARENA_H_
#define HIPVET_SERVER_HARNESS_ARENA_H_

#include <vector>

#include "absl/status/statusor.h"
#include "server/harness/buffer.h"

namespace hipvet {

struct Allocation {
  Memory memory;
  void* data = nullptr;
  size_t bytes = 0;
};

// With the call that makes that kind of memory, on the current device.
absl::StatusOr<Allocation> Allocate(Memory memory, size_t bytes);
absl::Status Free(const Allocation& allocation);

// Hands out one kind of memory to a case. Allocating and pinning cost more than most cases do, so
// one block serves case after case; what does not fit in it is allocated for that case alone.
class Arena {
 public:
  explicit Arena(Memory memory) : kept_{memory} {}

  static size_t KeptBytes(Memory memory);

  // Aligned to 256 bytes.
  absl::StatusOr<uint8_t*> Take(size_t bytes);

  // Takes everything back. No work may be pending.
  absl::Status Reset();

 private:
  Allocation kept_;
  size_t taken_ = 0;
  std::vector<Allocation> extra_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_ARENA_H_
