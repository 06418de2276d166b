// All of the daemon's own threads at once, for ThreadSanitizer. It cannot see gRPC's locks, so this
// calls what the handlers call.

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/verdict.h"
#include "server/daemon/api/access.h"
#include "server/daemon/api/metrics.h"
#include "tests/daemon/stage.h"
#include "tests/support/eventually.h"

namespace hipvet::daemon {
namespace {

v1::ListCasesResponse SmallPlan(bool with_measurement) {
  v1::ListCasesResponse cases;
  cases.mutable_plan()->set_hash(with_measurement ? "large" : "small");
  const auto add = [&](std::string_view name, v1::Scope scope) {
    v1::Case& c = *cases.mutable_plan()->add_cases();
    c.set_name(name);
    c.set_scope(scope);
    c.set_deadline_seconds(60);
    c.set_measurement(scope == v1::SCOPE_GPU_ALONE);
  };
  add("worker/start", v1::SCOPE_WORKER);
  add("worker/exit", v1::SCOPE_WORKER);
  for (int i = 0; i < 8; ++i) add(absl::StrCat("a/", i), v1::SCOPE_GPU);
  add("a/host", v1::SCOPE_HOST);
  if (with_measurement) add("a/alone", v1::SCOPE_GPU_ALONE);
  return cases;
}

class Threads : public ::testing::Test {
 protected:
  static Settings MakeSettings(const test::TempDir& folder) {
    Settings settings{.metrics_address = "127.0.0.1:0",
                      .max_request_rate = 100'000,
                      .lock_dir = folder.path(),
                      .worker_program = folder / "bin/hipvet-worker",
                      .probe_program = folder / "bin/hipvet-probe"};
    settings.runtime.set_platform(v1::PLATFORM_SIMULATED);
    settings.runtime.set_simulated_gpus(3);
    return settings;
  }

  // Returns once the job has ended.
  void ActAsClient(uint32_t seed) {
    std::mt19937 random(seed);
    const Caller caller{absl::StrCat("client", seed % 2)};
    EXPECT_TRUE(access.Admit(caller).ok());
    v1::CreateJobRequest request;
    request.set_job_id(absl::StrCat(seed));
    v1::JobSpec& spec = *request.mutable_spec();
    spec.set_when_busy(static_cast<v1::WhenBusy>(random() % v1::WhenBusy_ARRAYSIZE));
    spec.set_repeat(random() % 3);
    spec.set_fail_fast(random() % 4 == 0);
    if (random() % 2 == 0) spec.add_devices(absl::StrCat(random() % 3));
    ASSERT_TRUE(jobs.Create(request, SmallPlan(random() % 2 == 0), caller.name).ok());
    if (random() % 3 == 0) {
      EXPECT_TRUE(describer.Describe(After(test::kPatience)).has_host());
    }
    if (random() % 4 == 0) {
      EXPECT_TRUE(jobs.Cancel(request.job_id(), caller.name).ok());
    }

    ASSERT_TRUE(access.BeginWatch(caller).ok());
    uint64_t planned = 0;
    Journal::Page page;
    for (uint64_t after = 0; !page.last;) {
      page = journal->Read(request.job_id(), after, test::kPatience).value();
      for (const v1::Event& event : page.response.events()) {
        ASSERT_EQ(event.number(), ++after);
        planned += event.started().planned();
      }
    }
    access.EndWatch(caller);
    if (planned > 0) {
      EXPECT_EQ(Total(journal->Get(request.job_id())->counts()), planned);
    }
  }

  test::Stage stage;
  const Settings settings = MakeSettings(stage.folder());
  const std::unique_ptr<Journal> journal =
      Journal::Open(stage.folder().path(), {settings.history_age, settings.history_bytes}).value();
  Quarantine quarantine{stage.folder() / "quarantine", test::kPatience};
  Jobs jobs{{settings, quarantine}, *journal};
  Describer describer{{settings, quarantine}};
  Access access{settings};
};

TEST_F(Threads, EveryJobGetsAllItsOutcomesAmidCrashesCancelsAndWorkloads) {
  const std::unique_ptr<Metrics> metrics =
      Metrics::Start({settings, *journal, jobs, describer, nullptr}, quarantine).value();
  jobs.OnEnd([&](const v1::Job& job) { metrics->Count(job); });
  stage.Script("a/2 crash 1\na/4 fail 2\na/5 spent 0\ncases slow");
  const std::jthread workload([&](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested(); ++turn) {
      stage.SetUsers(turn % 4 == 0 ? absl::StrCat(turn % 3, " 4242 train") : "");
      EXPECT_TRUE(quarantine.List().empty());
      EXPECT_TRUE(journal->List({}).ok());
      absl::SleepFor(absl::Milliseconds(30));
    }
  });
  constexpr uint32_t kClients = 6;
  std::vector<std::jthread> clients(kClients);
  for (uint32_t i = 0; i < kClients; ++i) {
    clients[i] = std::jthread([&, i] {
      for (uint32_t seed = i; seed < (test::LongRun() ? 240 : 12); seed += kClients) {
        ActAsClient(seed);
      }
    });
  }
  clients.clear();

  stage.Script("cases hang");
  v1::CreateJobRequest last;
  last.set_job_id("last");
  last.mutable_spec()->set_when_busy(v1::WHEN_BUSY_SHARE);
  ASSERT_TRUE(jobs.Create(last, SmallPlan(true), "client").ok());
  stage.Await("hanging");
  describer.Shutdown();
  jobs.Shutdown();
  EXPECT_EQ(journal->Get("last")->state(), v1::JOB_STATE_INTERRUPTED);
}

}  // namespace
}  // namespace hipvet::daemon
