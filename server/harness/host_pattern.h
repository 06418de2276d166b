// Writes and checks patterns on the host, vectorised and, for large spans, in threads.
#ifndef HIPVET_SERVER_HARNESS_HOST_PATTERN_H_
#define HIPVET_SERVER_HARNESS_HOST_PATTERN_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/shared.h"

namespace hipvet {

struct Mismatch {
  uint64_t wrong_bytes = 0;
  const uint8_t* first = nullptr;

  // `later` must lie after what has been added so far.
  void Add(const Mismatch& later) {
    if (wrong_bytes == 0) first = later.first;
    wrong_bytes += later.wrong_bytes;
  }
};

// Calls `work` for parts of 0 to `bytes`, in threads if that pays, and adds up what it returns.
// Parts begin at multiples of 4 KiB.
Mismatch InParts(uint64_t bytes, absl::FunctionRef<Mismatch(uint64_t begin, uint64_t end)> work);

void FillOnHost(const kernels::Span& span);
Mismatch CheckOnHost(const kernels::Span& span);
Mismatch CompareOnHost(const uint8_t* found, const uint8_t* expected, uint64_t bytes);

// What the kernel MixWords does.
void MixOnHost(uint32_t* to, const uint32_t* from, uint64_t words, uint32_t salt);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_HOST_PATTERN_H_
