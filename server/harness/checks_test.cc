#include "server/harness/checks.h"

#include "gtest/gtest.h"
#include "server/harness/outcome.h"

namespace hipvet {
namespace {

v1::Outcome OutcomeOfCall(int code) {
  hip_api.hipGetErrorName = [](hipError_t) { return "error"; };
  return ResultOf(CallFailed("hipMalloc(&p, n)", static_cast<hipError_t>(code))).outcome();
}

TEST(Checks, OnlyWhatTheRuntimeDidWrongCountsAgainstIt) {
  EXPECT_EQ(OutcomeOfCall(hipErrorInvalidValue), v1::OUTCOME_FAIL);
  EXPECT_EQ(OutcomeOfCall(hipErrorNotSupported), v1::OUTCOME_FAIL);
  EXPECT_EQ(OutcomeOfCall(hipErrorIllegalAddress), v1::OUTCOME_CRASH);
  EXPECT_EQ(OutcomeOfCall(hipErrorOutOfMemory), v1::OUTCOME_ERROR);
  EXPECT_EQ(OutcomeOfCall(46), v1::OUTCOME_ERROR);
  EXPECT_EQ(ResultOf(absl::AbortedError("hipvet's own")).outcome(), v1::OUTCOME_ERROR);
}

TEST(Checks, AFailureCarriesItsContext) {
  At("size=", 3);
  const v1::Result result = ResultOf(Within("leg=2", VerifyNumber(4, 5, "the count")));
  EXPECT_EQ(result.outcome(), v1::OUTCOME_FAIL);
  EXPECT_EQ(result.reason(), "the count is 4 instead of 5");
  EXPECT_EQ(result.evidence().context(), "size=3 leg=2");
}

}  // namespace
}  // namespace hipvet
