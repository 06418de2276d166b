// The scenarios with threads of their own, and those of the harness and the simulator, for
// ThreadSanitizer. It cannot follow fibres, so no kernel here has a barrier.
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/worker/test_worker.h"
#include "tests/support/temp_dir.h"

namespace hipvet::test {
namespace {

TEST(Threads, TheWorkerHasNoRace) {
  const TempDir folder;
  // This kernel polls a word that the host writes, as it does on a GPU.
  folder.Write("suppressions", "race:HoldStream\n");
  const std::string options = "halt_on_error=1:suppressions=" + (folder / "suppressions");
  const Outcomes outcomes =
      RunCases({.gpus = 2, .variables = {{"TSAN_OPTIONS", options}}},
               {"device", "memcpy/threads:type=int", "memcpy/thresholds:bytes=1M", "stream/churn",
                "stream/get_device_threads", "stream/host_function", "stream/long_wait",
                "stream/other_thread", "stream/random_programs"});
  EXPECT_THAT(outcomes.With(v1::OUTCOME_CRASH), testing::IsEmpty());
  EXPECT_EQ(outcomes.With(v1::OUTCOME_PASS).size(), outcomes.by_case.size());
}

}  // namespace
}  // namespace hipvet::test
