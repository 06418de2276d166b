#include "client/cli/trial.h"

#include <gtest/gtest.h>

namespace hipvet {
namespace {

using Trial = v1::Selftest::Trial;

LocalJob Job(v1::Outcome outcome, v1::Verdict verdict, bool fault_fired) {
  LocalJob job{.verdict = verdict, .fault_fired = fault_fired};
  job.plan.mutable_plan()->add_cases()->set_name("memcpy/managed:bytes=1");
  job.record.mutable_host()->mutable_runtime()->add_devices();
  v1::Result& result = *job.record.add_results();
  result.add_cases(0);
  result.set_outcome(outcome);
  result.set_reason("the GPU has no managed memory");
  return job;
}

v1::Fault Fault(const char* name) {
  v1::Fault fault;
  fault.set_name(name);
  fault.set_suite(v1::SUITE_QUICK);
  return fault;
}

TEST(TrialTest, ACatchTakesBothAFaultThatActedAndACaseThatFailed) {
  const LocalJob control = Job(v1::OUTCOME_PASS, v1::VERDICT_CONFORMANT, false);
  const auto judge = [&](v1::Outcome outcome, v1::Verdict verdict, bool fired) {
    return JudgeTrial(Fault("managed_copy_short"), Job(outcome, verdict, fired), control).result();
  };
  EXPECT_EQ(judge(v1::OUTCOME_FAIL, v1::VERDICT_NONCONFORMANT, true), Trial::RESULT_CAUGHT);
  EXPECT_EQ(judge(v1::OUTCOME_TIMEOUT, v1::VERDICT_NONCONFORMANT, false),
            Trial::RESULT_NEVER_FIRED);
  EXPECT_EQ(judge(v1::OUTCOME_PASS, v1::VERDICT_CONFORMANT, true), Trial::RESULT_MISSED);
  EXPECT_EQ(judge(v1::OUTCOME_PASS, v1::VERDICT_NONCONFORMANT, true), Trial::RESULT_MISSED);
  EXPECT_EQ(judge(v1::OUTCOME_ERROR, v1::VERDICT_INCONCLUSIVE, true), Trial::RESULT_MISSED);
  EXPECT_EQ(judge(v1::OUTCOME_PASS, v1::VERDICT_CONFORMANT, false), Trial::RESULT_NEVER_FIRED);
  EXPECT_EQ(judge(v1::OUTCOME_NOT_RUN, v1::VERDICT_INCONCLUSIVE, false),
            Trial::RESULT_INCONCLUSIVE);
}

TEST(TrialTest, OnlyARelatedUnsupportedCaseExcusesAFaultThatNeverFired) {
  const LocalJob job = Job(v1::OUTCOME_UNSUPPORTED, v1::VERDICT_CONFORMANT, false);
  v1::Fault fault = Fault("managed_copy_short");
  EXPECT_EQ(JudgeTrial(fault, job, job).result(), Trial::RESULT_NEVER_FIRED);
  fault.set_hidden_by("the GPU has no memory pools");
  EXPECT_EQ(JudgeTrial(fault, job, job).result(), Trial::RESULT_NEVER_FIRED);
  fault.set_hidden_by("the GPU has no managed memory");
  EXPECT_EQ(JudgeTrial(fault, job, job).result(), Trial::RESULT_UNSUPPORTED);
}

TEST(TrialTest, AFaultThatCannotShowHereIsLeftOut) {
  const LocalJob control = Job(v1::OUTCOME_PASS, v1::VERDICT_CONFORMANT, false);
  std::vector<v1::Fault> faults(4, Fault("f"));
  faults[1].set_min_gpus(2);
  faults[2].set_suite(v1::SUITE_STANDARD);
  faults[3].set_simulator_only(true);
  for (size_t i = 0; i < faults.size(); ++i) {
    EXPECT_EQ(LeaveOut(faults[i], control, v1::SUITE_QUICK).has_value(), i > 0);
  }
}

}  // namespace
}  // namespace hipvet
