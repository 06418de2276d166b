// What the daemon makes of workers and probes that misbehave.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "common/plan.h"
#include "tests/daemon/client.h"
#include "tests/daemon/stage.h"

namespace hipvet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

class Supervision : public ::testing::Test {
 protected:
  void Start(std::vector<std::string> flags = {}) {
    daemon.emplace(stage.Options(std::move(flags)));
    client.emplace(daemon->address());
  }
  void StartImpatient() { Start({"--deadline-scale", "0.04"}); }

  Stage stage;
  std::optional<Daemon> daemon;
  std::optional<Client> client;
  const std::vector<std::string> cases = CasesOf(v1::SCOPE_GPU);
  const v1::JobSpec three = Spec({cases[0], cases[1], cases[2]});
  const v1::JobSpec three_on_one_gpu = Spec({cases[0], cases[1], cases[2]}, {"0"});
};

TEST_F(Supervision, TheFirstWorkerListsTheGpusAndLaterRunsWhatNeedsTheHostToItself) {
  Start({"--simulated-gpus", "3"});
  const std::string whole_host = CasesOf(v1::SCOPE_HOST)[0];
  const std::string alone = CasesOf(v1::SCOPE_GPU_ALONE)[0];
  v1::JobSpec spec = Spec({cases[0], whole_host, alone}, {"0", "2"});
  spec.set_seed(7);
  spec.set_repeat(2);
  stage.Script("cases hang");
  ASSERT_TRUE(client->Create("job", spec).ok());
  const pid_t first = stage.Await("hanging 0");
  const pid_t other = stage.Await("hanging 2");  // Side by side.
  stage.Script(whole_host + " hang");
  EXPECT_EQ(stage.Await("hanging 0,2"), first);
  EXPECT_TRUE(IsGone(other));
  stage.Script("");
  EXPECT_EQ(client->Follow("job").verdict(), v1::VERDICT_CONFORMANT);

  EXPECT_EQ(stage.Await("load"), first);
  EXPECT_EQ(stage.Trace("load").size(), 4);  // Fresh ones for each attempt.
  std::vector<std::string> batches;
  for (const auto& [pid, text] : stage.Trace("batch")) {
    if (pid == first) batches.push_back(text);
  }
  constexpr std::string_view kRest = " seed=7 shared=0 drained=0 first=";
  EXPECT_THAT(batches, ElementsAre(absl::StrCat("batch gpus=0", kRest, kWorkerStart),
                                   absl::StrCat("batch gpus=0,2", kRest, whole_host),
                                   absl::StrCat("batch gpus=0", kRest, alone),
                                   absl::StrCat("batch gpus=2", kRest, alone)));
  EXPECT_EQ(stage.Trace("batch gpus=0,2 seed=8").size(), 1);
}

TEST_F(Supervision, ACrashIsOneCasesAndTheRestGoOnInANewWorker) {
  Start();
  std::vector<std::string> actions = {"crash", "quit", "stray"};
  for (int seed = 0; seed < 8; ++seed) actions.push_back(absl::StrCat("garbage", seed));
  for (const std::string& action : actions) {
    stage.Script(absl::StrCat(cases[1], " ", action, " 1"));
    const Story story = client->Run(three);
    EXPECT_EQ(story.OutcomeOf(cases[1], 1), v1::OUTCOME_CRASH) << action << story;
    EXPECT_EQ(story.counts().pass(), story.started().planned() - 1) << action << story;
    EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT);
  }
  EXPECT_EQ(stage.Trace("load").size(), 3 * actions.size());
}

TEST_F(Supervision, ACrashComesWithTheEndOfItsOutputAndTheKernelsLog) {
  Start();
  stage.Script(cases[0] + " flood");
  const v1::Result result = client->Run(three_on_one_gpu).ResultOf(cases[0], 0);
  EXPECT_THAT(result.reason(), HasSubstr("signal 10"));
  EXPECT_THAT(result.evidence().output(), EndsWith("???last words\n"));
  EXPECT_LE(result.evidence().output().size(), 4096);
  EXPECT_THAT(result.evidence().kernel_log(), ElementsAre(HasSubstr("amdgpu")));
}

TEST_F(Supervision, ASpentWorkerIsReplacedAndItsExitIsNotJudged) {
  Start();
  stage.Script(cases[0] + " spent");
  const Story story = client->Run(three_on_one_gpu);
  EXPECT_EQ(story.OutcomeOf(cases[0], 0), v1::OUTCOME_FAIL);
  EXPECT_EQ(story.counts().pass(), story.started().planned() - 1) << story;
}

TEST_F(Supervision, AGpuWhoseWorkerDoesNotStartRunsNothingElse) {
  Start();
  stage.Script("worker/start fail 0");
  const std::string whole_host = CasesOf(v1::SCOPE_HOST)[0];
  const Story story = client->Run(Spec({cases[0], whole_host}));
  EXPECT_EQ(story.OutcomeOf(kWorkerStart, 0), v1::OUTCOME_FAIL);
  EXPECT_THAT(story.ResultOf(cases[0], 0).reason(), HasSubstr("worker/start did not pass"));
  EXPECT_EQ(story.OutcomeOf(cases[0], 1), v1::OUTCOME_PASS);
  EXPECT_EQ(story.OutcomeOf(whole_host, std::nullopt), v1::OUTCOME_PASS);
  EXPECT_TRUE(stage.Trace("batch gpus=0,1").empty());
}

TEST_F(Supervision, ALaterWorkerThatSeesOtherGpusIsGivenNone) {
  Start();
  stage.Script("cases hang");
  ASSERT_TRUE(client->Create("job", three_on_one_gpu).ok());
  const pid_t worker = stage.Await("hanging");
  stage.Script("load lose_gpu\ncases hang");
  kill(worker, SIGKILL);
  EXPECT_THAT(client->Follow("job").ResultOf(kWorkerStart, 0).reason(), HasSubstr("other GPUs"));
  EXPECT_EQ(stage.Trace("batch").size(), 1);
}

TEST_F(Supervision, ABadExitAndANewGpuErrorEachFailTheHost) {
  Start();
  stage.Script("exit fail");
  const v1::Result exit = client->Run(three).ResultOf(kWorkerExit, 1);
  EXPECT_EQ(exit.outcome(), v1::OUTCOME_CRASH);
  EXPECT_THAT(exit.reason(), HasSubstr("status 3"));

  stage.Script("finish fail");
  const Story story = client->Run(three);
  EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT) << story;
  EXPECT_EQ(story.events.back().ended().gpus(0).errors().uncorrectable(), 1);
}

TEST_F(Supervision, ACaseAndAnExitHaveDeadlines) {
  StartImpatient();
  stage.Script(cases[1] + " hang\nexit hang");
  const Story story = client->Run(three_on_one_gpu);
  EXPECT_EQ(story.OutcomeOf(cases[1], 0), v1::OUTCOME_TIMEOUT);
  EXPECT_EQ(story.OutcomeOf(cases[2], 0), v1::OUTCOME_PASS);
  EXPECT_EQ(story.OutcomeOf(kWorkerExit, 0), v1::OUTCOME_TIMEOUT);
  for (const Stage::Step& step : stage.Trace("load")) EXPECT_TRUE(IsGone(step.pid));
}

TEST_F(Supervision, ADeadlineMissedOnASharedGpuIsNoFailure) {
  StartImpatient();
  stage.SetUsers("0 4242 train");
  stage.Script(cases[1] + " hang");
  v1::JobSpec spec = three_on_one_gpu;
  spec.set_when_busy(v1::WHEN_BUSY_SHARE);
  const Story story = client->Run(spec);
  EXPECT_EQ(story.OutcomeOf(cases[1], 0), v1::OUTCOME_ERROR);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
}

TEST_F(Supervision, StartUpHasADeadlineAndTheDaemonAnswersMeanwhile) {
  StartImpatient();
  stage.Script("load hang\nfacts hang");
  ASSERT_TRUE(client->Create("job", three).ok());
  EXPECT_EQ(client->Describe(absl::Seconds(2))->findings(0).kind(), "survey_pending");
  const Story story = client->Follow("job");
  EXPECT_THAT(story.ResultOf(cases[0], std::nullopt).reason(), HasSubstr("deadline")) << story;
  EXPECT_THAT(story.Findings("probe_failed"), HasSubstr("did not answer"));
  EXPECT_NE(story.verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Supervision, AHangOrACrashInEveryCaseStopsTheJobEarly) {
  StartImpatient();
  stage.Script("cases hang");
  v1::JobSpec spec = Spec({}, {"0"});
  spec.set_repeat(3);
  Story story = client->Run(spec);
  EXPECT_EQ(story.counts().timeout(), 4) << story;
  EXPECT_THAT(story.Findings("stopped_early"), HasSubstr("after 4 timeouts"));

  Start();
  stage.Script("cases crash");
  story = client->Run(spec);
  EXPECT_EQ(story.counts().crash(), 64) << story;
  EXPECT_THAT(story.Findings("stopped_early"), HasSubstr("after 64 lost workers"));
}

TEST_F(Supervision, TheJobsTimeoutLeavesTheRestNotRun) {
  Start({"--deadline-scale", "100"});
  stage.Script("cases hang");
  v1::JobSpec spec = three;
  spec.mutable_timeout()->set_nanos(300'000'000);
  const Story story = client->Run(spec);
  EXPECT_EQ(story.job().state(), v1::JOB_STATE_DONE);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_THAT(story.Findings("stopped_early"), HasSubstr("timeout of 300ms"));
}

TEST_F(Supervision, CancelKillsTheWorkersAndTheirChildren) {
  Start({"--deadline-scale", "100"});
  stage.Script("cases fork");
  ASSERT_TRUE(client->Create("job", three).ok());
  stage.Await("child", 2);
  ASSERT_TRUE(client->Cancel("job").ok());
  const Story story = client->Follow("job");
  EXPECT_EQ(story.job().state(), v1::JOB_STATE_CANCELLED);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_THAT(story.ResultOf(cases[0], 1).reason(), HasSubstr("cancelled by"));
  for (const Stage::Step& step : stage.Trace("")) {
    EXPECT_TRUE(Eventually([&] { return IsGone(step.pid); }));
  }
}

TEST_F(Supervision, WorkersAndTheirChildrenDieWithTheDaemon) {
  Start({"--deadline-scale", "100"});
  stage.Script("cases fork\nwatch hang");
  ASSERT_TRUE(client->Create("job", three).ok());
  stage.Await("child", 2);
  stage.Await("hanging", 3);
  daemon->Stop(SIGKILL);
  for (const Stage::Step& step : stage.Trace("")) {
    EXPECT_TRUE(Eventually([&] { return IsGone(step.pid); })) << step.text;
  }
}

TEST_F(Supervision, SigtermToEveryProcessInterruptsTheJobAndBlamesNoGpu) {
  Start();
  stage.Script("cases hang");
  ASSERT_TRUE(client->Create("running", three).ok());
  ASSERT_TRUE(client->Create("queued", three).ok());
  kill(stage.Await("hanging"), SIGTERM);
  EXPECT_EQ(daemon->Stop(SIGTERM), 0);
  daemon->Start();
  for (const char* id : {"running", "queued"}) {
    const Story story = Client(daemon->address()).Follow(id);
    EXPECT_EQ(story.job().state(), v1::JOB_STATE_INTERRUPTED);
    EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
    EXPECT_THAT(story.Findings("interrupted"), HasSubstr("was shut down"));
  }
}

TEST_F(Supervision, AWorkerThatCannotBeKilledQuarantinesItsGpuUntilItIsGone) {
  Start({"--deadline-scale", "100"});
  stage.Script("cases hang 1");
  ASSERT_TRUE(client->Create("job", three).ok());
  const pid_t worker = stage.Await("hanging 1");
  std::optional<Wedge> wedge(worker);
  ASSERT_TRUE(client->Cancel("job").ok());
  EXPECT_EQ(client->Follow("job").job().state(), v1::JOB_STATE_CANCELLED);
  // Its grace is long, and meanwhile it keeps the GPU.
  v1::JobSpec skipping = three;
  skipping.set_when_busy(v1::WHEN_BUSY_SKIP);
  EXPECT_THAT(client->Run(skipping).Findings("gpu_busy"), HasSubstr(kGpu1));
  wedge.reset();

  StartImpatient();
  stage.Script("load hang");
  ASSERT_TRUE(client->Create("job", Spec({cases[0], cases[1]}, {"1"})).ok());
  wedge.emplace(stage.Await("hanging", 2));
  stage.Script("cases hang 1");
  EXPECT_THAT(client->Follow("job").Findings("gpu_quarantined"), HasSubstr(kGpu1));
  stage.Script("");
  for (const bool restarted : {false, true}) {
    if (restarted) {
      daemon->Stop(SIGKILL);
      daemon->Start();
      client.emplace(daemon->address());
    }
    EXPECT_EQ(client->Describe()->findings(0).kind(), "gpu_quarantined") << restarted;
    const Story story = client->Run(three);
    EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT);
    EXPECT_EQ(story.OutcomeOf(cases[0], 0), v1::OUTCOME_PASS);
    EXPECT_THAT(story.ResultOf(cases[0], 1).reason(), HasSubstr("quarantined"));
  }
  wedge.reset();
  EXPECT_EQ(client->Run(three).verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Supervision, AWorkerStuckInStartUpQuarantinesEveryGpuAndGetsNoCompany) {
  StartImpatient();
  stage.Script("load hang");
  ASSERT_TRUE(client->Create("job", three).ok());
  const Wedge wedge(stage.Await("hanging"));
  ASSERT_TRUE(client->Cancel("job").ok());
  stage.Script("");
  ASSERT_TRUE(
      Eventually([&] { return client->Describe()->findings(0).kind() == "gpu_quarantined"; }));
  const size_t workers = stage.Trace("load").size();
  const Story story = client->Run(three);
  EXPECT_THAT(story.Findings("gpu_quarantined"), HasSubstr("every GPU"));
  EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT);
  EXPECT_EQ(stage.Trace("load").size(), workers);
}

}  // namespace
}  // namespace hipvet::test
