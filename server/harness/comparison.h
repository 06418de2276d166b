// Compares a buffer with what it should hold, and gathers the evidence if it differs.
#ifndef HIPVET_SERVER_HARNESS_COMPARISON_H_
#define HIPVET_SERVER_HARNESS_COMPARISON_H_

#include <functional>
#include <string>
#include <variant>

#include "server/harness/inspector.h"

namespace hipvet {

// Names the place of a wrong byte, such as the copy that should have written it.
using Locator = std::function<std::string(size_t offset)>;

// A pattern, or a host buffer of the same size. Guards must hold the background either way.
using Expected = std::variant<Pattern, const Buffer*>;

// `inspector` is that of the buffer's GPU. `locate` may be null.
absl::Status Compare(const Buffer& buffer, const Expected& expected, Inspector& inspector,
                     const Locator& locate, Site site);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_COMPARISON_H_
