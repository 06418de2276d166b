// Describes how wrong data is wrong.
#ifndef HIPVET_SERVER_HARNESS_DAMAGE_H_
#define HIPVET_SERVER_HARNESS_DAMAGE_H_

#include <cstdint>
#include <vector>

#include "hipvet/v1/result.pb.h"

namespace hipvet {

// A stretch of a buffer, three ways. The vectors are of one length.
struct Window {
  int64_t offset = 0;  // From the buffer's start; negative in the leading guard.
  std::vector<uint8_t> found, expected, before;
};

// The samples and the shape. `size` is the buffer's, without its guards.
v1::Damage Describe(const Window& window, int64_t size);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_DAMAGE_H_
