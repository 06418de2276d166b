#include "common/verdict.h"

#include "gtest/gtest.h"

namespace hipvet {
namespace {

constexpr uint32_t kStart = 0;
constexpr uint32_t kCopy = 1;

Tally TallyOf(std::initializer_list<std::pair<uint32_t, v1::Outcome>> outcomes) {
  v1::Plan plan;
  plan.add_cases()->set_scope(v1::SCOPE_WORKER);
  plan.add_cases()->set_scope(v1::SCOPE_GPU);
  Tally tally;
  for (const auto& [index, outcome] : outcomes) {
    v1::Result result;
    result.add_cases(index);
    result.set_outcome(outcome);
    tally.Add(plan, result);
  }
  return tally;
}

TEST(Tally, APassIsEarned) {
  EXPECT_EQ(TallyOf({}).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(TallyOf({{kStart, v1::OUTCOME_PASS}, {kCopy, v1::OUTCOME_UNSUPPORTED}}).verdict(),
            v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(TallyOf({{kCopy, v1::OUTCOME_PASS}, {kCopy, v1::OUTCOME_UNSUPPORTED}}).verdict(),
            v1::VERDICT_CONFORMANT);
}

TEST(Tally, TheWorstOutcomeStands) {
  const Tally tally = TallyOf(
      {{kCopy, v1::OUTCOME_TIMEOUT}, {kCopy, v1::OUTCOME_NOT_RUN}, {kCopy, v1::OUTCOME_PASS}});
  EXPECT_EQ(tally.verdict(), v1::VERDICT_NONCONFORMANT);
  EXPECT_EQ(tally.counts().timeout(), 1);
  EXPECT_EQ(Total(tally.counts()), 3);
}

TEST(Tally, WhatIsNotUnderstoodNeverPasses) {
  EXPECT_EQ(TallyOf({{kCopy, v1::OUTCOME_PASS}, {7, v1::OUTCOME_PASS}}).verdict(),
            v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(TallyOf({{kCopy, v1::OUTCOME_PASS}, {kCopy, v1::OUTCOME_UNSPECIFIED}}).verdict(),
            v1::VERDICT_INCONCLUSIVE);
  Tally tally = TallyOf({{kCopy, v1::OUTCOME_PASS}});
  tally.Add(v1::Finding());
  EXPECT_EQ(tally.verdict(), v1::VERDICT_INCONCLUSIVE);
}

}  // namespace
}  // namespace hipvet
