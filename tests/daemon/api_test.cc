// The API, with the real worker on the simulator.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/catalog.h"
#include "common/plan.h"
#include "common/version.h"
#include "tests/daemon/client.h"
#include "tests/daemon/stage.h"
#include "tests/support/test_pki.h"

namespace hipvet::test {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

DaemonOptions Simulator(std::vector<std::string> flags = {}) {
  flags.insert(flags.end(), {"--runtime", "simulated", "--simulated-gpus", "2"});
  return {.flags = std::move(flags)};
}

TEST(Api, DescribesTheHostAndRunsAJobOverMutualTls) {
  const TestPki pki;
  DaemonOptions options = Simulator({"--simulated-driver", "9.9"});
  options.tls_dir = pki.Host();
  const Daemon daemon(options);
  Client client(daemon.address(), pki.Operator());

  const v1::DescribeHostResponse host = client.Describe().value();
  EXPECT_EQ(host.host().runtime().devices_size(), 2);
  EXPECT_EQ(host.host().driver(), "9.9");
  EXPECT_EQ(host.daemon_version(), kVersion);
  EXPECT_EQ(absl::FromUnixSeconds(host.certificate_expire_time().seconds()),
            CertificateExpiry(pki.Host()).value());

  const Story story = client.Run(Spec({"device/set_get", "memcpy/round_trip"}));
  EXPECT_EQ(story.verdict(), v1::VERDICT_CONFORMANT) << story;
  EXPECT_EQ(story.job().state(), v1::JOB_STATE_DONE);
  EXPECT_EQ(story.job().requester(), "operator");
  EXPECT_EQ(story.job().daemon_id(), host.daemon_id());
  EXPECT_THAT(story.started().gpus(), ElementsAre(0, 1));
  EXPECT_THAT(story.Findings("simulated"), HasSubstr("simulated"));
  EXPECT_FALSE(story.events.back().ended().fault_fired());
}

TEST(Api, ASimulatorConformsOnlyIfAllowed) {
  const Daemon daemon(Simulator());
  v1::JobSpec spec = Spec({"device/set_get"});
  spec.set_allow_simulated(false);
  const Story story = Client(daemon.address()).Run(spec);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(story.counts().pass(), story.started().planned());
  EXPECT_THAT(story.Findings("simulated"), HasSubstr("--allow-simulated"));
}

TEST(Api, WrongDataFailsAndFailFastStopsThere) {
  const Daemon daemon(Simulator({"--inject", "wrong_data"}));
  v1::JobSpec spec = Spec({"memcpy/round_trip"}, {"0"});
  spec.set_fail_fast(true);
  const Story story = Client(daemon.address()).Run(spec);
  EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT);
  EXPECT_EQ(story.counts().fail(), 1) << story;
  EXPECT_GT(story.counts().not_run(), 0);
  EXPECT_TRUE(story.events.back().ended().fault_fired());
}

TEST(Api, ARuntimeThatAbortsWhileLoadingCrashesTheWorkersStart) {
  const Daemon daemon(Simulator({"--inject", "crash_at_start"}));
  const Story story = Client(daemon.address()).Run(Spec({"device/set_get"}));
  EXPECT_EQ(story.OutcomeOf(kWorkerStart, std::nullopt), v1::OUTCOME_CRASH) << story;
  EXPECT_EQ(story.counts().not_run(), story.plan.cases_size() - 1);
  EXPECT_TRUE(story.events.back().ended().fault_fired());
}

TEST(Api, AMissingRuntimeIsAFindingAndNothingRuns) {
  const TempDir empty;
  const Daemon daemon({.flags = {"--runtime", "amd", "--rocm-path", empty.path()}});
  const Story story = Client(daemon.address()).Run(Spec({"device/set_get"}));
  EXPECT_NE(story.verdict(), v1::VERDICT_CONFORMANT);
  EXPECT_EQ(story.counts().not_run(), story.plan.cases_size());
  EXPECT_NE(story.ResultOf(kWorkerStart, std::nullopt).reason(), "") << story;
}

TEST(Api, AHostWithFewerGpusThanConfiguredDoesNotConform) {
  const Daemon daemon(Simulator({"--expect-gpus", "3"}));
  const Story story = Client(daemon.address()).Run(Spec({"device/set_get"}));
  EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT) << story;
  EXPECT_THAT(story.Findings("gpu_count"), HasSubstr("3 GPUs"));
  EXPECT_GT(story.counts().pass(), 0);
}

class StagedApi : public ::testing::Test {
 protected:
  Stage stage;
  Daemon daemon{stage.Options()};
  Client client{daemon.address()};
  const std::string some_case = CasesOf(v1::SCOPE_GPU)[0];
};

TEST_F(StagedApi, CreatingAJobTwiceRunsItOnce) {
  v1::JobSpec spec = Spec({some_case}, {"0"});
  const v1::Job first = client.Create("once", spec).value();
  EXPECT_EQ(client.Create("once", spec)->create_time().nanos(), first.create_time().nanos());
  client.Follow("once");
  EXPECT_EQ(client.Create("once", spec)->state(), v1::JOB_STATE_DONE);
  EXPECT_EQ(client.Cancel("once")->state(), v1::JOB_STATE_DONE);
  EXPECT_EQ(stage.Trace("load").size(), 1);
  spec.set_seed(1);
  EXPECT_EQ(client.Create("once", spec).status().code(), StatusCode::kAlreadyExists);
}

TEST_F(StagedApi, AWatchResumesAfterAnyNumber) {
  const Story story = client.Run(Spec({}));
  const std::string id = story.job().id();
  for (size_t after = 0; after <= story.events.size(); ++after) {
    size_t next = after;
    EXPECT_TRUE(client
                    .Watch(id, after,
                           [&](const v1::Event& event) {
                             EXPECT_EQ(event.DebugString(), story.events.at(next++).DebugString());
                             return true;
                           })
                    .ok());
    EXPECT_EQ(next, story.events.size());
  }
  const auto any = [](const v1::Event&) { return true; };
  EXPECT_EQ(client.Watch(id, story.events.size() + 1, any).code(), StatusCode::kOutOfRange);
  EXPECT_EQ(client.Watch("absent", 0, any).code(), StatusCode::kNotFound);
  EXPECT_EQ(client.Get("absent").status().code(), StatusCode::kNotFound);
  EXPECT_EQ(client.Cancel("absent").status().code(), StatusCode::kNotFound);
}

TEST_F(StagedApi, ResultsStreamWhileTheJobRunsAndPassesTravelTogether) {
  const std::string second = CasesOf(v1::SCOPE_GPU)[1];
  stage.Script(second + " hang");
  ASSERT_TRUE(client.Create("live", Spec({some_case, second})).ok());
  client.Await("live", &v1::Event::has_results);
  EXPECT_EQ(client.Get("live")->state(), v1::JOB_STATE_RUNNING);
  stage.Script("");
  EXPECT_EQ(client.Follow("live").verdict(), v1::VERDICT_CONFORMANT);

  for (const v1::Event& event : client.Run(Spec({})).events) {
    EXPECT_LE(event.results().results_size(), 3);  // Two GPUs and the host.
  }
}

TEST_F(StagedApi, ListsCasesAndPagesThroughJobs) {
  v1::ListCasesRequest request;
  const v1::ListCasesResponse cases = client.ListCases(request).value();
  EXPECT_EQ(cases.plan().hash(), ResolvePlan(BuiltInCatalog(), {})->hash());
  EXPECT_GT(cases.scenarios_size(), 0);
  request.mutable_selection()->add_selectors("memcpi");
  EXPECT_THAT(client.ListCases(request).status().message(), HasSubstr("did you mean memcpy"));

  for (const char* id : {"a", "b", "c"}) ASSERT_TRUE(client.Create(id, Spec({some_case})).ok());
  const v1::ListJobsResponse first = client.List(2).value();
  const v1::ListJobsResponse second = client.List(2, first.next_page_token()).value();
  ASSERT_EQ(first.jobs_size(), 2);
  ASSERT_EQ(second.jobs_size(), 1);
  EXPECT_EQ(first.jobs(0).id() + first.jobs(1).id() + second.jobs(0).id(), "cba");
  EXPECT_EQ(second.next_page_token(), "");
  EXPECT_EQ(client.List(2, "x").status().code(), StatusCode::kInvalidArgument);
}

TEST_F(StagedApi, FindsADeviceByAnyOfItsNames) {
  for (const char* name :
       {"1", "0000:a1:00.0", "A1:00.0", "00000000:A1:00.0", "GPU-abc1", "ABC1"}) {
    EXPECT_THAT(client.Run(Spec({some_case}, {name})).started().gpus(), ElementsAre(1)) << name;
  }
  const Story story = client.Run(Spec({some_case}, {"0", "2"}));
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_THAT(story.Findings("device_not_found"), HasSubstr("'2'"));
}

TEST_F(StagedApi, AJobInWhichNothingPassedIsInconclusive) {
  stage.Script("cases unsupported");
  const Story story = client.Run(Spec({some_case}));
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_NE(story.Findings("nothing_passed"), "");
}

TEST_F(StagedApi, RefusesRequestsPastItsLimits) {
  const auto refusal = [&](std::string_view id, absl::FunctionRef<void(v1::JobSpec&)> change) {
    v1::JobSpec spec = Spec({some_case});
    change(spec);
    return client.Create(id, spec).status().code();
  };
  constexpr StatusCode kInvalid = StatusCode::kInvalidArgument;
  for (const std::string& id : {std::string(), std::string("../x"), std::string(129, 'a')}) {
    EXPECT_EQ(refusal(id, [](v1::JobSpec&) {}), kInvalid) << id;
  }
  EXPECT_EQ(refusal("a", [](v1::JobSpec& s) { s.set_repeat(10'001); }), kInvalid);
  EXPECT_EQ(refusal("a", [](v1::JobSpec& s) { s.add_devices("/dev/kfd"); }), kInvalid);
  EXPECT_EQ(refusal("a", [](v1::JobSpec& s) { s.set_label(std::string(257, 'a')); }), kInvalid);
  EXPECT_EQ(refusal("a", [](v1::JobSpec& s) { s.mutable_timeout()->set_seconds(-1); }), kInvalid);
  EXPECT_EQ(refusal("a", [](v1::JobSpec& s) { s.mutable_duration()->set_seconds(1e9); }), kInvalid);
  EXPECT_EQ(refusal("a", [](v1::JobSpec& s) { s.mutable_unknown_fields()->AddVarint(99, 1); }),
            kInvalid);
  EXPECT_EQ(
      refusal("a", [](v1::JobSpec& s) { s = Spec(std::vector<std::string>(1001, "memcpy")); }),
      kInvalid);
  EXPECT_EQ(refusal("a", [](v1::JobSpec& s) { s.set_label(std::string(1 << 20, 'a')); }),
            StatusCode::kResourceExhausted);
  EXPECT_EQ(client.List()->jobs_size(), 0);
}

}  // namespace
}  // namespace hipvet::test
