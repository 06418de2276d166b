#include "server/harness/damage.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>

namespace hipvet {
namespace {

constexpr int kSamples = 8;
// Shorter runs match elsewhere by chance.
constexpr size_t kShiftedRun = 8;

// Whether the bytes from `first` on are right ones from another place.
bool Shifted(const Window& window, size_t first) {
  return first + kShiftedRun <= window.found.size() &&
         memmem(window.expected.data(), window.expected.size(), &window.found[first],
                kShiftedRun) != nullptr;
}

const char* Shape(const Window& window, int64_t size, const std::vector<size_t>& wrong) {
  const auto all = [&](auto predicate) { return std::ranges::all_of(wrong, predicate); };
  const auto in_guard = [&](size_t i) {
    const int64_t offset = window.offset + static_cast<int64_t>(i);
    return offset < 0 || offset >= size;
  };
  // Within the buffer, a byte that was to stay as it was is as good as a guard.
  const auto off_limits = [&](size_t i) {
    return in_guard(i) || window.expected[i] == window.before[i];
  };
  const auto flipped = [&](size_t i) {
    return static_cast<uint8_t>(window.found[i] ^ window.expected[i]);
  };
  if (all(off_limits)) return "overrun";
  if (all([&](size_t i) { return window.found[i] == window.before[i]; })) return "untouched";
  if (std::has_single_bit(flipped(wrong[0])) &&
      all([&](size_t i) { return flipped(i) == flipped(wrong[0]); })) {
    return "one bit";
  }
  if (all([&](size_t i) { return window.found[i] == 0; })) return "zeros";
  // The first bytes of a shifted copy may come from outside what it should have read.
  const bool shifted = std::ranges::any_of(wrong | std::views::take(32),
                                           [&](size_t i) { return Shifted(window, i); });
  return shifted ? "shifted" : "scrambled";
}

}  // namespace

v1::Damage Describe(const Window& window, int64_t size) {
  v1::Damage damage;
  std::vector<size_t> wrong;
  for (size_t i = 0; i < window.found.size(); ++i) {
    if (window.found[i] == window.expected[i]) continue;
    wrong.push_back(i);
    if (damage.samples_size() == kSamples) continue;
    v1::Damage::Sample& sample = *damage.add_samples();
    sample.set_offset(window.offset + static_cast<int64_t>(i));
    sample.set_expected(window.expected[i]);
    sample.set_found(window.found[i]);
  }
  damage.set_shape(wrong.empty() ? "transient" : Shape(window, size, wrong));
  return damage;
}

}  // namespace hipvet
