// All of the daemon's own threads at once, for ThreadSanitizer. It cannot see gRPC's locks, so this
// calls what the handlers call.

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/credentials/certificate.h"
#include "common/verdict.h"
#include "server/daemon/api/access.h"
#include "server/daemon/api/metrics.h"
#include "server/daemon/api/unix_socket.h"
#include "tests/daemon/scrape.h"
#include "tests/daemon/stage.h"
#include "tests/support/eventually.h"
#include "tests/support/test_pki.h"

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

v1::CreateJobRequest Request(std::string_view id) {
  v1::CreateJobRequest request;
  request.set_job_id(id);
  return request;
}

// Calls `step` again and again, on a thread of its own.
std::jthread Repeat(std::function<void()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    for (; !stop.stop_requested(); absl::SleepFor(absl::Milliseconds(30))) step();
  });
}

class Threads : public ::testing::Test {
 protected:
  // Protobuf makes these names on first use, behind a lock that the sanitizer cannot see.
  Threads() { std::ignore = v1::JobState_Name(v1::JOB_STATE_DONE); }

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
    const Caller caller = access.Identify(certificates[seed % 2]).value();
    EXPECT_TRUE(access.Admit(caller).ok());
    EXPECT_GT(credentials->Expiry(), absl::Now());
    v1::CreateJobRequest request = Request(absl::StrCat(seed));
    v1::JobSpec& spec = *request.mutable_spec();
    spec.set_when_busy(static_cast<v1::WhenBusy>(random() % v1::WhenBusy_ARRAYSIZE));
    spec.set_repeat(random() % 3);
    spec.set_fail_fast(random() % 4 == 0);
    if (seed % 5 == 4) spec.mutable_timeout()->set_nanos(random() % 200'000'000);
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

  bool Ends(std::string_view id) {
    return test::Eventually([&] { return journal->Get(id)->has_end_time(); });
  }

  test::Stage stage;
  test::TestPki pki;
  const std::array<std::string, 2> certificates = {
      TlsFiles::Read(pki.Operator())->chain,
      TlsFiles::Read(pki.Issue({Role::kOperator, "other"}))->chain};
  const std::unique_ptr<HostCredentials> credentials =
      HostCredentials::Load(pki.Host(), [](const absl::Status&) {}).value();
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
      Metrics::Start({settings, *journal, jobs, describer, credentials.get()}, quarantine).value();
  jobs.OnEnd([&](const v1::Job& job) { metrics->Count(job); });
  stage.Script("a/2 crash 1\na/4 fail 2\na/5 spent 0\ncases slow");
  const std::jthread prometheus = Repeat(
      [&] { EXPECT_TRUE(absl::StrContains(test::ScrapeMetrics(metrics->port()), "hipvet_jobs")); });
  const std::jthread renewer =
      Repeat([&] { EXPECT_TRUE(pki.pki().Renew(pki.Host(), absl::Hours(24)).ok()); });
  const std::jthread workload = Repeat([&, turn = 0]() mutable {
    stage.SetUsers(++turn % 4 == 0 ? absl::StrCat(turn % 3, " 4242 train") : "");
    EXPECT_TRUE(quarantine.List().empty());
    EXPECT_TRUE(journal->List({}).ok());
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
  v1::CreateJobRequest last = Request("last");
  last.mutable_spec()->set_when_busy(v1::WHEN_BUSY_SHARE);
  ASSERT_TRUE(jobs.Create(last, SmallPlan(true), "client").ok());
  stage.Await("hanging");
  describer.Shutdown();
  jobs.Shutdown();
  EXPECT_EQ(journal->Get("last")->state(), v1::JOB_STATE_INTERRUPTED);
}

TEST_F(Threads, JobsAndLooksGoOnBesideAWorkerThatCannotBeKilled) {
  Quarantine impatient(stage.folder() / "quarantine", absl::Seconds(2));
  Jobs its_jobs({settings, impatient}, *journal);
  Describer its_describer({settings, impatient});
  stage.Script("a/1 hang 1");
  ASSERT_TRUE(its_jobs.Create(Request("stuck"), SmallPlan(false), "client").ok());
  std::optional<test::Wedge> wedge(stage.Await("hanging 1"));
  const std::jthread looker = Repeat([&] {
    its_describer.Describe(After(test::kPatience));
    impatient.Save();
  });
  stage.SetUsers("1 4242 train");
  ASSERT_TRUE(Ends("stuck"));
  EXPECT_EQ(journal->Get("stuck")->verdict(), v1::VERDICT_NONCONFORMANT);

  stage.Script("");
  ASSERT_TRUE(its_jobs.Create(Request("next"), SmallPlan(false), "client").ok());
  wedge.reset();
  EXPECT_TRUE(Ends("next"));
  EXPECT_TRUE(test::Eventually([&] { return impatient.List().empty(); }));
}

TEST_F(Threads, RecoveredAndRunningJobsWaitTogetherForRoomOnTheDisk) {
  for (const char* id : {"left", "also left"}) {
    v1::Job job;
    job.set_id(id);
    job.set_plan_hash("small");
    ASSERT_TRUE(journal->Create(job, SmallPlan(false), "").ok());
  }
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{4096, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &full), 0);
  const absl::Status recovery = jobs.Recover();
  const absl::Status held = journal->Read("left", 0, absl::Milliseconds(1)).status();
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  EXPECT_TRUE(recovery.ok()) << recovery;
  EXPECT_TRUE(absl::IsUnavailable(held)) << held;

  ASSERT_TRUE(jobs.Create(Request("new"), SmallPlan(false), "client").ok());
  for (const char* id : {"left", "also left", "new"}) EXPECT_TRUE(Ends(id));
}

TEST_F(Threads, TheUnixSocketClosesAmidConnections) {
  sockaddr_un address{.sun_family = AF_UNIX};
  (stage.folder() / "socket").copy(address.sun_path, sizeof address.sun_path);
  std::unique_ptr<UnixSocket> listener = UnixSocket::Listen(address.sun_path, "").value();
  std::atomic<int> served = 0;
  listener->Accept([&](Descriptor, const std::string&) { ++served; });
  const std::jthread caller = Repeat([&] {
    const Descriptor client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    std::ignore = connect(client.get(), reinterpret_cast<sockaddr*>(&address), sizeof address);
  });
  EXPECT_TRUE(test::Eventually([&] { return served >= 3; }));
  listener.reset();
  EXPECT_FALSE(std::filesystem::exists(address.sun_path));
}

}  // namespace
}  // namespace hipvet::daemon
