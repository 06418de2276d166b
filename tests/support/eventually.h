#ifndef HIPVET_TESTS_SUPPORT_EVENTUALLY_H_
#define HIPVET_TESTS_SUPPORT_EVENTUALLY_H_

#include <algorithm>
#include <cstdlib>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"

namespace hipvet::test {

// How long a test waits for something that should happen, on a machine that may be overloaded.
inline constexpr absl::Duration kPatience = absl::Seconds(120);

// Whether `condition` came to hold.
[[nodiscard]] inline bool Eventually(absl::FunctionRef<bool()> condition,
                                     absl::Duration patience = kPatience) {
  const absl::Time deadline = absl::Now() + patience;
  for (absl::Duration pause = absl::Milliseconds(1); !condition();
       pause = std::min(pause * 1.5, absl::Milliseconds(50))) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(pause);
  }
  return true;
}

// Whether this is `./dev test --long`.
inline bool LongRun() { return std::getenv("HIPVET_LONG") != nullptr; }

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_SUPPORT_EVENTUALLY_H_
