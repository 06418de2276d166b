// Taking turns with other jobs, and keeping out of a workload's way.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "common/catalog.h"
#include "tests/daemon/client.h"
#include "tests/daemon/stage.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;

class Neighbour : public ::testing::Test {
 protected:
  v1::JobSpec When(v1::WhenBusy when_busy) const {
    v1::JobSpec spec = Spec({first_case, measurement});
    spec.set_when_busy(when_busy);
    return spec;
  }

  Stage stage;
  const std::vector<std::string> flags = {"--lock-dir", stage.folder().path(), "--max-queue",
                                          "2",          "--deadline-scale",    "100"};
  Daemon daemon{stage.Options(flags)};
  Client client{daemon.address()};
  const std::string first_case = CasesOf(v1::SCOPE_GPU)[0];
  const std::string measurement =
      std::ranges::find_if(BuiltInCatalog().cases(), [](const v1::Case& c) {
        return c.measurement() && c.scope() == v1::SCOPE_GPU_ALONE;
      })->name();
};

TEST_F(Neighbour, JobsWaitInABoundedQueueAndSeeTheirPositions) {
  stage.Script("cases hang");
  for (const char* id : {"a", "b", "c"}) ASSERT_TRUE(client.Create(id, Spec({first_case})).ok());
  EXPECT_EQ(client.Create("d", Spec({first_case})).status().code(),
            absl::StatusCode::kResourceExhausted);
  EXPECT_EQ(client.Await("b", &v1::Event::has_queued).queued().position(), 1);
  EXPECT_EQ(client.Await("c", &v1::Event::has_queued).queued().position(), 2);
  const v1::DescribeHostResponse load = client.Describe().value();
  EXPECT_EQ(load.running_jobs(), 1);
  EXPECT_EQ(load.queued_jobs(), 2);

  ASSERT_TRUE(client.Cancel("b").ok());
  EXPECT_EQ(client.Follow("b").job().state(), v1::JOB_STATE_CANCELLED);
  client
      .Watch("c", 1,
             [](const v1::Event& event) {
               EXPECT_EQ(event.queued().position(), 1);
               return false;
             })
      .IgnoreError();
  stage.Await("hanging", 2);
  EXPECT_EQ(stage.Trace("batch").size(), 2);
  stage.Script("");
  EXPECT_EQ(client.Follow("c").verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Neighbour, JobsOnDifferentGpusRunSideBySide) {
  stage.Script("cases hang 0");
  ASSERT_TRUE(client.Create("a", Spec({first_case}, {"0"})).ok());
  stage.Await("hanging 0");
  EXPECT_EQ(client.Run(Spec({first_case}, {"1"})).verdict(), v1::VERDICT_CONFORMANT);
  // Another name for the same GPU.
  ASSERT_TRUE(client.Create("b", Spec({first_case}, {std::string(kGpu0)})).ok());
  EXPECT_THAT(client.Await("b", &v1::Event::has_queued).queued().reason(), HasSubstr(kGpu0));
}

TEST_F(Neighbour, AJobOnAPartitionHasTheWholeGpu) {
  stage.Script("load partition\ncases hang");
  ASSERT_TRUE(client.Create("a", Spec({first_case}, {"1"})).ok());
  stage.Await("hanging 1");
  ASSERT_TRUE(client.Create("b", Spec({first_case}, {"0"})).ok());
  EXPECT_THAT(client.Await("b", &v1::Event::has_queued).queued().reason(),
              HasSubstr("another hipvet job"));
  // As a probe in a container would see the first job's worker.
  stage.SetUsers("0 4242 unknown");
  EXPECT_TRUE(client.Describe()->host().gpus(0).users().empty());
  stage.SetUsers("");
  stage.Script("load partition");
  EXPECT_EQ(client.Follow("b").OutcomeOf(first_case, 0), v1::OUTCOME_PASS);
}

TEST_F(Neighbour, DaemonsTakeTurnsAtAGpuAndADeadOneHoldsNothing) {
  stage.Script("cases hang 0");
  ASSERT_TRUE(client.Create("a", Spec({first_case}, {"0"})).ok());
  stage.Await("hanging 0");

  const Stage other_stage;
  const Daemon other_daemon(other_stage.Options(flags));
  Client other(other_daemon.address());
  ASSERT_TRUE(other.Create("b", Spec({first_case})).ok());
  EXPECT_THAT(other.Await("b", &v1::Event::has_queued).queued().reason(),
              HasSubstr("another hipvet job"));
  EXPECT_TRUE(other_stage.Trace("batch").empty());

  const Story skipped = other.Run(When(v1::WHEN_BUSY_SKIP));
  EXPECT_EQ(skipped.OutcomeOf(first_case, 0), v1::OUTCOME_NOT_RUN);
  EXPECT_EQ(skipped.OutcomeOf(first_case, 1), v1::OUTCOME_PASS);
  EXPECT_TRUE(std::ranges::none_of(skipped.events, &v1::Event::has_queued));

  daemon.Stop(SIGKILL);
  EXPECT_EQ(other.Follow("b").verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Neighbour, ALocalRunMeetsADaemonsLockWithNoSetting) {
  DaemonOptions options = stage.Options({"--deadline-scale", "100"});
  std::ranges::replace(options.flags, std::string("simulated"), "amd");
  const Daemon service(options);
  stage.Script("cases hang");
  ASSERT_TRUE(Client(service.address()).Create("a", Spec({first_case}, {"0"})).ok());
  stage.Await("hanging 0");

  const std::string hipvet = stage.folder() / "bin/hipvet";
  std::filesystem::copy_file("install/bin/hipvet", hipvet);
  const Finished local =
      RunToEnd({{hipvet, "run", first_case, "--local", "--runtime", "amd", "--devices", "0",
                 "--when-busy", "skip", "--state-dir", stage.folder() / "client"}});
  EXPECT_EQ(local.exit_code, 3) << local;
  EXPECT_THAT(local.out, HasSubstr("is busy with another hipvet job"));
  EXPECT_EQ(stage.Trace("batch").size(), 1);
}

TEST_F(Neighbour, AGpuInUseIsLeftAloneAndReportedWithItsProcess) {
  stage.SetUsers("0 4242 train");
  const std::string whole_host = CasesOf(v1::SCOPE_HOST)[0];
  const Story story = client.Run(Spec({first_case, whole_host, measurement}));
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_THAT(story.Findings("gpu_busy"), HasSubstr("train (pid 4242)"));
  EXPECT_THAT(story.ResultOf(first_case, 0).reason(), HasSubstr("train (pid 4242)"));
  EXPECT_EQ(story.OutcomeOf(measurement, 1), v1::OUTCOME_PASS);
  EXPECT_TRUE(stage.Trace("batch gpus=0").empty());
  EXPECT_EQ(client.Describe()->host().gpus(0).users(0).pid(), 4242);
}

TEST_F(Neighbour, WaitingHoldsNoWorkerAndEndsWithTheWorkloadOrTheTimeout) {
  stage.SetUsers("1 4242 train");
  ASSERT_TRUE(client.Create("patient", When(v1::WHEN_BUSY_WAIT)).ok());
  EXPECT_THAT(client.Await("patient", &v1::Event::has_queued).queued().reason(),
              HasSubstr("train"));
  EXPECT_TRUE(Eventually([&] { return IsGone(stage.Await("load")); }));
  const v1::DescribeHostResponse load = client.Describe().value();
  EXPECT_EQ(load.running_jobs(), 0);
  EXPECT_EQ(load.queued_jobs(), 1);
  EXPECT_TRUE(stage.Trace("batch").empty());

  v1::JobSpec hurried = When(v1::WHEN_BUSY_WAIT);
  hurried.mutable_timeout()->set_nanos(100'000'000);
  EXPECT_THAT(client.Run(hurried).Findings("stopped_early"), HasSubstr("timeout"));

  stage.SetUsers("");
  EXPECT_EQ(client.Follow("patient").verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Neighbour, SharingCapsMemoryAndSkipsMeasurements) {
  stage.SetUsers("0 4242 train");
  v1::JobSpec spec = When(v1::WHEN_BUSY_SHARE);
  spec.set_drained(true);
  const Story story = client.Run(spec);
  EXPECT_EQ(story.verdict(), v1::VERDICT_CONFORMANT);
  EXPECT_EQ(story.OutcomeOf(first_case, 0), v1::OUTCOME_PASS);
  EXPECT_EQ(story.OutcomeOf(measurement, 0), v1::OUTCOME_UNSUPPORTED);
  EXPECT_EQ(story.OutcomeOf(measurement, 1), v1::OUTCOME_PASS);
  EXPECT_THAT(stage.Trace("batch gpus=0")[0].text, HasSubstr("shared=1 drained=0"));
  EXPECT_THAT(stage.Trace("batch gpus=1")[0].text, HasSubstr("shared=0 drained=1"));
}

TEST_F(Neighbour, AWorkloadThatArrivesGetsItsGpuAtOnce) {
  stage.Script("cases hang");
  ASSERT_TRUE(client.Create("job", When(v1::WHEN_BUSY_UNSPECIFIED)).ok());
  const pid_t stays = stage.Await("hanging 0");
  const pid_t leaves = stage.Await("hanging 1");
  stage.SetUsers("1 4242 train");
  EXPECT_TRUE(Eventually([&] { return IsGone(leaves); }));
  EXPECT_FALSE(IsGone(stays));
  stage.Script("");
  const Story story = client.Follow("job");
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(story.OutcomeOf(measurement, 0), v1::OUTCOME_PASS);
  EXPECT_THAT(story.ResultOf(first_case, 1).reason(), HasSubstr("busy with train"));
  EXPECT_THAT(story.ResultOf(measurement, 1).reason(), HasSubstr("busy with train"));
}

TEST_F(Neighbour, AWorkerLeavesAGpuThatItServedEarlierToo) {
  stage.Script(measurement + " hang 1");
  ASSERT_TRUE(client.Create("job", When(v1::WHEN_BUSY_UNSPECIFIED)).ok());
  const pid_t worker = stage.Await("hanging 1");
  stage.SetUsers("0 4242 train");
  EXPECT_NE(stage.Await("hanging 1", 2), worker);
  EXPECT_TRUE(IsGone(worker));
  stage.Script("");
  EXPECT_EQ(client.Follow("job").OutcomeOf(measurement, 1), v1::OUTCOME_PASS);
}

TEST_F(Neighbour, ASharingJobShrinksWhenAWorkloadArrives) {
  stage.Script("cases hang 0");
  ASSERT_TRUE(client.Create("job", When(v1::WHEN_BUSY_SHARE)).ok());
  const pid_t large = stage.Await("hanging 0");
  stage.SetUsers("0 4242 train");
  stage.Await("batch gpus=0 seed=0 shared=1");
  EXPECT_TRUE(IsGone(large));
  stage.Script("");
  const Story story = client.Follow("job");
  EXPECT_EQ(story.verdict(), v1::VERDICT_CONFORMANT) << story;
  EXPECT_EQ(story.OutcomeOf(measurement, 0), v1::OUTCOME_UNSUPPORTED);
}

TEST_F(Neighbour, AGpuWhoseUsersTheDriverWillNotListIsLeftAloneUnlessTheHostIsDrained) {
  stage.SetUsers("0 0 ?");
  v1::JobSpec spec = When(v1::WHEN_BUSY_WAIT);
  const Story story = client.Run(spec);
  EXPECT_THAT(story.ResultOf(first_case, 0).reason(), HasSubstr("--drained"));
  EXPECT_EQ(story.OutcomeOf(first_case, 1), v1::OUTCOME_PASS);
  EXPECT_TRUE(stage.Trace("batch gpus=0").empty());

  spec.set_drained(true);
  EXPECT_EQ(client.Run(spec).verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Neighbour, WithoutAProbeNoGpuIsTouchedUnlessTheHostIsDrained) {
  stage.Script("facts crash");
  v1::JobSpec spec = Spec({first_case});
  Story story = client.Run(spec);
  EXPECT_NE(story.Findings("probe_failed"), "");
  EXPECT_TRUE(stage.Trace("batch").empty());

  spec.set_drained(true);
  story = client.Run(spec);
  EXPECT_EQ(story.OutcomeOf(first_case, 0), v1::OUTCOME_PASS);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);

  stage.Script("cases hang\nwatch garbage");
  story = client.Run(Spec({first_case}));
  EXPECT_THAT(story.ResultOf(first_case, 0).reason(), HasSubstr("probe failed"));
}

}  // namespace
}  // namespace hipvet::test
