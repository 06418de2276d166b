// Many clients, many jobs, and none.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/files/files.h"
#include "tests/daemon/client.h"
#include "tests/daemon/stage.h"
#include "tests/support/test_pki.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Load : public ::testing::Test {
 protected:
  void Start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--max-request-rate", "100000"});
    DaemonOptions options = stage.Options(std::move(flags));
    options.tls_dir = pki.Host();
    daemon.emplace(options);
    pid = daemon->process().pid();
  }
  std::string Proc(std::string_view name) const { return absl::StrCat("/proc/", pid, "/", name); }
  int64_t Descriptors() const {
    return std::distance(std::filesystem::directory_iterator(Proc("fd")), {});
  }
  int64_t HeapKilobytes() const { return ProcessStatus(pid, "RssAnon"); }

  Stage stage;
  TestPki pki;
  const std::string tls_dir = pki.Operator();
  std::optional<Daemon> daemon;
  pid_t pid = 0;
  const std::vector<std::string> cases = CasesOf(v1::SCOPE_GPU);
};

// A sanitizer's own memory would be most of what these measure, so its runs leave them out.
using Footprint = Load;

TEST_F(Load, FiftyClientsAtOnceEachGetTheirJobRunOnce) {
  Start();
  constexpr int kClients = 50;
  std::latch ready(kClients);
  std::vector<std::jthread> clients;
  clients.reserve(kClients);
  for (int i = 0; i < kClients; ++i) {
    clients.emplace_back([&, i] {
      Client client(daemon->address(), tls_dir);
      ready.arrive_and_wait();
      EXPECT_TRUE(client.Describe().ok());
      EXPECT_TRUE(client.Create("everyones", Spec({cases[0]}, {"0"})).ok());
      v1::JobSpec spec = Spec({cases[0]}, {absl::StrCat(i % 2)});
      spec.set_seed(1);
      EXPECT_EQ(client.Run(spec).verdict(), v1::VERDICT_CONFORMANT);
      EXPECT_EQ(client.Follow("everyones").verdict(), v1::VERDICT_CONFORMANT);
    });
  }
  clients.clear();
  EXPECT_EQ(stage.Trace("batch").size(), kClients + 1);
}

TEST_F(Load, WatchesPastTheLimitAreRefusedAndOthersStillGetIn) {
  Start({"--deadline-scale", "100"});
  Client operating(daemon->address(), tls_dir);
  Client greedy(daemon->address(), pki.Issue({Role::kViewer, "greedy"}));
  stage.Script("cases hang");
  ASSERT_TRUE(operating.Create("job", Spec({cases[0]})).ok());
  std::atomic<int> refused = 0;
  std::vector<std::jthread> watches(130);
  for (std::jthread& watch : watches) {
    watch = std::jthread([&] {
      refused +=
          absl::IsResourceExhausted(greedy.Watch("job", 0, [](const v1::Event&) { return true; }));
    });
  }
  EXPECT_TRUE(Eventually([&] { return refused == 2; }));
  operating.Await("job", &v1::Event::has_started);
  EXPECT_TRUE(operating.Cancel("job").ok());
  watches.clear();
  EXPECT_EQ(refused, 2);
}

TEST_F(Footprint, MemoryAndDescriptorsStayFlatOverManyJobs) {
  Start({"--history-mib", "1"});
  int64_t heap = 0;
  int64_t descriptors = 0;
  constexpr int kWarmUp = 20;
  const int jobs = kWarmUp + (LongRun() ? 2000 : 50);
  for (int i = 1; i <= jobs; ++i) {
    stage.Script(i % 10 == 0 ? cases[0] + " crash 1" : "");
    ASSERT_EQ(Client(daemon->address(), tls_dir).Run(Spec({cases[0], cases[1]})).counts().crash(),
              i % 10 == 0 ? 1 : 0);
    if (i != kWarmUp) continue;
    heap = HeapKilobytes();
    descriptors = Descriptors();
  }
  EXPECT_TRUE(Eventually([&] { return Descriptors() <= descriptors; }));
  EXPECT_TRUE(Eventually([&] { return HeapKilobytes() < heap + 1536; }));
  std::cout << "After " << kWarmUp << " and " << jobs << " jobs: " << heap << " and "
            << HeapKilobytes() << " kB, " << descriptors << " and " << Descriptors()
            << " descriptors\n";
}

TEST_F(Footprint, ASlowWatcherNeitherStallsTheJobNorIsBufferedFor) {
  Start();
  Client client(daemon->address(), tls_dir);
  client.Run(Spec({cases[0]}));
  const int64_t heap = HeapKilobytes();
  stage.Script("cases verbose");
  v1::JobSpec spec = Spec({cases.begin(), cases.begin() + 20});
  spec.set_repeat(8);  // 32 MB of events.
  ASSERT_TRUE(client.Create("job", spec).ok());
  size_t bytes = 0;
  EXPECT_TRUE(Client(daemon->address(), tls_dir)
                  .Watch("job", 0,
                         [&](const v1::Event& event) {
                           if (event.number() == 1) {
                             EXPECT_TRUE(
                                 Eventually([&] { return client.Get("job")->has_end_time(); }));
                             EXPECT_TRUE(Eventually([&] { return HeapKilobytes() < heap + 4096; }))
                                 << HeapKilobytes();
                           }
                           bytes += event.ByteSizeLong();
                           return true;
                         })
                  .ok());
  EXPECT_GT(bytes, 16'000'000);
}

TEST_F(Footprint, AnIdleDaemonHoldsNoGpuLittleMemoryAndNoCpu) {
  daemon.emplace(DaemonOptions{.tls_dir = pki.Host()});
  pid = daemon->process().pid();
  ASSERT_EQ(Client(daemon->address(), tls_dir).Run(Spec({"device/set_get"})).verdict(),
            v1::VERDICT_CONFORMANT);
  EXPECT_TRUE(Eventually([&] { return ProcessStatus(pid, "VmRSS") < 30'000'000 / 1024; }))
      << ProcessStatus(pid, "VmRSS");
  for (const auto& task : std::filesystem::directory_iterator(Proc("task"))) {
    EXPECT_TRUE(
        Eventually([&] { return ReadFile(task.path() / "children").value_or("").empty(); }));
  }
  EXPECT_THAT(ReadFile(Proc("maps")).value(), Not(HasSubstr("libhip")));

  const auto ticks = [&] {
    const std::vector<std::string> stat = absl::StrSplit(ReadFile(Proc("stat")).value(), ' ');
    return std::stoi(stat[13]) + std::stoi(stat[14]);
  };
  const int before = ticks();
  absl::SleepFor(absl::Seconds(LongRun() ? 20 : 1));
  EXPECT_LE(ticks() - before, 2);  // Each of the two counts may round up.
}

}  // namespace
}  // namespace hipvet::test
