#include "server/harness/host_pattern.h"

#include <algorithm>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace hipvet {
namespace {

using kernels::Pattern;

TEST(HostPattern, AnySpanIsWrittenAsDefinedAndAnyWrongByteIsFound) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  for (int round = 0; round < 2000; ++round) {
    const size_t bytes = 1 + random() % (round % 1000 == 0 ? 3 << 20 : 300);
    const size_t start = 1 + random() % 16;
    // Half of them cross 16 GiB, where the keys change.
    const uint64_t offset =
        round % 2 == 0 ? random() % 1000 : (uint64_t{1} << 34) - random() % bytes;
    std::vector<uint8_t> memory(start + bytes + 1);
    const kernels::Span span = {
        &memory[start], bytes, {random(), static_cast<uint8_t>(random())}, offset};
    FillOnHost(span);
    for (size_t i = 0; i < bytes; i += 1 + bytes / 400) {
      ASSERT_EQ(span.data[i], PatternByte(span.pattern, offset + i));
    }
    ASSERT_EQ(memory[start - 1] | memory.back(), 0);
    ASSERT_EQ(CheckOnHost(span).wrong_bytes, 0);

    const std::vector<uint8_t> right = memory;
    const size_t first = random() % bytes;
    span.data[first] ^= 1 << random() % 8;
    if (first + 1 < bytes) span.data[bytes - 1] ^= 0x80;
    for (const Mismatch& mismatch :
         {CheckOnHost(span), CompareOnHost(span.data, &right[start], bytes)}) {
      ASSERT_EQ(mismatch.wrong_bytes, first + 1 < bytes ? 2 : 1);
      ASSERT_EQ(mismatch.first, span.data + first);
    }
  }
}

TEST(HostPattern, NoWordRepeatsAndFourGibibytesApartDiffer) {
  const Pattern pattern = {42};
  std::vector<uint32_t> words;
  for (const uint64_t base : {0, 1 << 30}) {
    for (uint64_t i = 0; i < 50'000; ++i) words.push_back(PatternWord(pattern, base + i));
  }
  std::ranges::sort(words);
  EXPECT_EQ(std::ranges::adjacent_find(words), words.end());
  EXPECT_NE(PatternWord(pattern, 0), PatternWord(pattern, uint64_t{1} << 32));
}

TEST(HostPattern, AnotherMaskDiffersInEveryByte) {
  std::vector<uint8_t> memory(1000);
  FillOnHost({memory.data(), memory.size(), {7, 0xfe}});
  EXPECT_EQ(CheckOnHost({memory.data(), memory.size(), {7, 0}}).wrong_bytes, memory.size());
}

}  // namespace
}  // namespace hipvet
