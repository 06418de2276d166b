#include "server/harness/host_pattern.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <latch>
#include <vector>

#include "absl/base/no_destructor.h"
#include "boost/asio/post.hpp"
#include "boost/asio/thread_pool.hpp"

namespace hipvet {
namespace {

using kernels::PatternKeys;
using kernels::Span;

// Threads take this much at a time, so that a slow one holds nobody up.
constexpr uint64_t kPartBytes = 512 << 10;
constexpr int kMostThreads = 32;
// Divides the 2^32 words after which the keys change.
constexpr uint64_t kRunWords = 1 << 14;

// Writes a run of words, or returns whether any differs.
template <bool kWrite>
[[gnu::always_inline]] inline bool Words(uint8_t* data, uint32_t first, uint32_t count,
                                         PatternKeys keys, uint8_t mask) {
  uint32_t differences = 0;
  uint32_t index = first;
  for (const uint8_t* end = data + size_t{count} * 4; data != end; data += 4, ++index) {
    uint32_t word = kernels::PatternWord(keys, mask, index);
    if constexpr (kWrite) {
      std::memcpy(data, &word, 4);
    } else {
      uint32_t found = 0;
      std::memcpy(&found, data, 4);
      differences |= found ^ word;
    }
  }
  return differences != 0;
}

template <bool kWrite>
[[gnu::target("avx2")]] bool WideWords(uint8_t* data, uint32_t first, uint32_t count,
                                       PatternKeys keys, uint8_t mask) {
  return Words<kWrite>(data, first, count, keys, mask);
}

template <bool kWrite>
Mismatch Bytes(const Span& span, uint64_t begin, uint64_t end) {
  Mismatch mismatch;
  for (uint64_t i = begin; i < end; ++i) {
    const uint8_t expected = kernels::PatternByte(span.pattern, span.offset + i);
    if constexpr (kWrite) span.data[i] = expected;
    if (span.data[i] != expected) mismatch.Add({1, span.data + i});
  }
  return mismatch;
}

template <bool kWrite>
Mismatch Range(const Span& span, uint64_t begin, uint64_t end) {
  const auto words = __builtin_cpu_supports("avx2") ? WideWords<kWrite> : Words<kWrite>;
  uint64_t at = std::min<uint64_t>(end, begin + -(span.offset + begin) % 4);
  Mismatch mismatch = Bytes<kWrite>(span, begin, at);
  while (end - at >= 4) {
    const uint64_t first = (span.offset + at) / 4;
    const uint64_t count = std::min((end - at) / 4, kRunWords - first % kRunWords);
    if (words(span.data + at, first, count, KeysAt(span.pattern, first), span.pattern.mask)) {
      // If a late write has put it right by now, it was wrong all the same.
      const Mismatch found = Bytes<false>(span, at, at + count * 4);
      mismatch.Add(found.wrong_bytes > 0 ? found : Mismatch{1, span.data + at});
    }
    at += count * 4;
  }
  mismatch.Add(Bytes<kWrite>(span, at, end));
  return mismatch;
}

int Helpers() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? std::min(CPU_COUNT(&allowed), kMostThreads) - 1
             : 0;
}

template <bool kWrite>
Mismatch OnPattern(const Span& span) {
  return InParts(span.bytes,
                 [&](uint64_t begin, uint64_t end) { return Range<kWrite>(span, begin, end); });
}

}  // namespace

Mismatch InParts(uint64_t bytes, absl::FunctionRef<Mismatch(uint64_t begin, uint64_t end)> work) {
  static const int helpers = Helpers();
  if (bytes < 2 * kPartBytes || helpers == 0) return work(0, bytes);
  // Starting threads would cost more than most spans take.
  static absl::NoDestructor<boost::asio::thread_pool> pool(helpers);
  std::vector<Mismatch> found((bytes + kPartBytes - 1) / kPartBytes);
  std::atomic<uint64_t> next = 0;
  const auto take_parts = [&] {
    for (uint64_t part = next++; part < found.size(); part = next++) {
      found[part] = work(part * kPartBytes, std::min(bytes, (part + 1) * kPartBytes));
    }
  };
  const int asked = std::min<uint64_t>(helpers, found.size() - 1);
  std::latch working(asked);
  for (int i = 0; i < asked; ++i) {
    boost::asio::post(*pool, [&] {
      take_parts();
      working.count_down();
    });
  }
  take_parts();
  working.wait();
  Mismatch all;
  for (const Mismatch& part : found) all.Add(part);
  return all;
}

void FillOnHost(const Span& span) { OnPattern<true>(span); }
Mismatch CheckOnHost(const Span& span) { return OnPattern<false>(span); }

Mismatch CompareOnHost(const uint8_t* found, const uint8_t* expected, uint64_t bytes) {
  return InParts(bytes, [&](uint64_t begin, uint64_t end) {
    Mismatch mismatch;
    if (std::memcmp(found + begin, expected + begin, end - begin) == 0) return mismatch;
    for (uint64_t i = begin; i < end; ++i) {
      if (found[i] != expected[i]) mismatch.Add({1, found + i});
    }
    return mismatch.wrong_bytes > 0 ? mismatch
                                    : Mismatch{1, found + begin};  // Put right meanwhile.
  });
}

void MixOnHost(uint32_t* to, const uint32_t* from, uint64_t words, uint32_t salt) {
  for (uint64_t i = 0; i < words; ++i) to[i] = kernels::Mix(from[i], salt);
}

}  // namespace hipvet
