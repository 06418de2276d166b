// A host that runs short of memory or descriptors does not have a bad GPU.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "tests/daemon/client.h"
#include "tests/daemon/stage.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kWorker = "0";
constexpr std::string_view kWorkersChild = "1";
constexpr char kCaseWithChildren[] = "device/visibility";

DaemonOptions ShortOf(std::string_view what, DaemonOptions options) {
  options.environment = Preloading("tests/daemon/libfake_shortage.so");
  options.environment.push_back("FAKE_SHORTAGE=" + std::string(what));
  return options;
}

Story RunShortOf(std::string_view what, std::string_view victim) {
  DaemonOptions options = ShortOf(what, {});
  options.environment.push_back("FAKE_VICTIM=" + std::string(victim));
  const Daemon daemon(options);
  return Client(daemon.address()).Run(Spec({kCaseWithChildren}));
}

TEST(Shortage, AWorkerKilledForMemoryAsItStartsIsNoFailure) {
  const Story story = RunShortOf("memory", kWorker);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE) << story;
  EXPECT_THAT(story.Findings("configuration"), HasSubstr("ran out of memory"));
}

TEST(Shortage, AWorkerKilledForMemoryInACaseCostsOnlyThatCase) {
  const Stage stage;
  const Daemon daemon(ShortOf("memory", stage.Options()));
  Client client(daemon.address());
  const std::vector<std::string> cases = CasesOf(v1::SCOPE_GPU);
  stage.Script(cases[0] + " hang");
  ASSERT_TRUE(client.Create("job", Spec({cases[0], cases[1]}, {"0"})).ok());
  kill(stage.Await("hanging"), SIGKILL);
  const Story story = client.Follow("job");
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE) << story;
  EXPECT_THAT(story.ResultOf(cases[0], 0).reason(), HasSubstr("ran out of memory"));
  EXPECT_EQ(story.OutcomeOf(cases[1], 0), v1::OUTCOME_PASS);

  stage.Script(cases[0] + " crash");
  EXPECT_EQ(client.Run(Spec({cases[0]})).OutcomeOf(cases[0], 0), v1::OUTCOME_CRASH);
}

TEST(Shortage, AWorkersChildKilledForMemoryIsNoFailure) {
  const Story story = RunShortOf("memory", kWorkersChild);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE) << story;
  EXPECT_THAT(story.ResultOf(kCaseWithChildren, std::nullopt).reason(),
              HasSubstr("ran out of memory"));
}

TEST(Shortage, AWorkersChildThatCannotOpenHipvetsLibraryIsNoFailure) {
  const Story story = RunShortOf("descriptors", kWorkersChild);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE) << story;
  EXPECT_THAT(story.ResultOf(kCaseWithChildren, std::nullopt).reason(),
              HasSubstr("Too many open files"));
}

TEST(Shortage, AKillWithMemoryToSpareIsACrash) {
  for (const std::string_view victim : {kWorker, kWorkersChild}) {
    const Story story = RunShortOf("nothing", victim);
    EXPECT_EQ(story.counts().crash(), 1) << story;
    EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT);
  }
}

}  // namespace
}  // namespace hipvet::test
