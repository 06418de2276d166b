// What survives the death of the daemon, a worker, a connection or the disk.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <map>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/sqlite/database.h"
#include "tests/daemon/client.h"
#include "tests/daemon/stage.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;

class Durability : public ::testing::Test {
 protected:
  void KillInSecondCase() {
    stage.Script(cases[1] + " hang");
    Client client(daemon.address());
    ASSERT_TRUE(client.Create("running", Spec({cases[0], cases[1], cases[2]}, {"1"})).ok());
    ASSERT_TRUE(client.Create("queued", Spec({cases[0]})).ok());
    client.Await("running", &v1::Event::has_results);
    daemon.Stop(SIGKILL);
    stage.Script("");
  }

  Stage stage;
  Daemon daemon{stage.Options()};
  const std::vector<std::string> cases = CasesOf(v1::SCOPE_GPU);
};

TEST_F(Durability, AnUnfinishedJobIsClosedAsInterruptedAndNeverRunAgain) {
  KillInSecondCase();
  daemon.Start();
  Client client(daemon.address());
  EXPECT_EQ(client.Create("queued", Spec({cases[0]}))->state(), v1::JOB_STATE_INTERRUPTED);
  EXPECT_THAT(client.Follow("queued").Findings("interrupted"), HasSubstr("no case was running"));

  const Story story = client.Follow("running");
  EXPECT_EQ(story.job().state(), v1::JOB_STATE_INTERRUPTED);
  EXPECT_EQ(story.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(story.OutcomeOf(cases[0], 1), v1::OUTCOME_PASS);
  EXPECT_THAT(story.ResultOf(cases[1], 1).reason(), HasSubstr("may have been running"));
  EXPECT_THAT(story.Findings("interrupted"), HasSubstr(cases[1] + " on GPU 1"));
  EXPECT_THAT(story.Findings("interrupted"), HasSubstr("has not rebooted"));
  EXPECT_EQ(stage.Trace("load").size(), 1);
}

TEST_F(Durability, AHostThatWentDownInACaseDoesNotConform) {
  KillInSecondCase();
  ASSERT_TRUE(Database::Open(daemon.state_dir() + "/journal.db", false)
                  .value()
                  ->Run("UPDATE jobs SET boot_id = 'an earlier boot'")
                  .ok());
  daemon.Start();
  Client client(daemon.address());
  const Story story = client.Follow("running");
  EXPECT_EQ(story.verdict(), v1::VERDICT_NONCONFORMANT);
  EXPECT_THAT(story.Findings("host_went_down"), HasSubstr(cases[1]));
  const Story queued = client.Follow("queued");
  EXPECT_EQ(queued.verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_THAT(queued.Findings("interrupted"), HasSubstr("host rebooted"));
}

TEST_F(Durability, AFullDiskRefusesNewJobsAndLosesNoResult) {
  const auto limit_files = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(daemon.process().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  };
  Client client(daemon.address());
  stage.Script(cases[0] + " hang");
  ASSERT_TRUE(client.Create("job", Spec({cases[0]}, {"0"})).ok());
  stage.Await("hanging");
  limit_files(4096);
  const absl::Status refusal = client.Create("other", Spec({cases[0]})).status();
  EXPECT_EQ(refusal.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_THAT(refusal.message(), HasSubstr("disk"));

  stage.Script("");
  EXPECT_THAT(client.Watch("job", 0, [](const v1::Event&) { return true; }).message(),
              HasSubstr("results are held"));
  limit_files(RLIM_INFINITY);
  ASSERT_TRUE(Eventually([&] { return client.Get("job")->has_end_time(); }));
  EXPECT_EQ(client.Follow("job").OutcomeOf(cases[0], 0), v1::OUTCOME_PASS);
  EXPECT_EQ(client.Run(Spec({cases[0]})).verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Durability, OneJobCannotFillTheDisk) {
  daemon.Stop(SIGTERM);
  daemon.options() = stage.Options({"--history-mib", "1"});
  daemon.Start();
  stage.Script("cases verbose");
  v1::JobSpec spec = Spec({cases[0]}, {"0"});
  spec.set_repeat(10'000);
  EXPECT_THAT(Client(daemon.address()).Run(spec).Findings("stopped_early"),
              HasSubstr("--history-mib"));
}

TEST_F(Durability, SeededKillsLoseDoubleAndReorderNoEvent) {
  enum Victim { kDaemon, kWorker, kConnection };
  stage.Script("cases slow");
  v1::JobSpec spec = Spec({cases.begin(), cases.begin() + 20});
  spec.set_repeat(6);
  std::map<std::string, std::vector<std::string>> seen;
  for (int seed = 0; seed < (LongRun() ? 200 : 12); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto victim = static_cast<Victim>(seed % 3);
    const std::string id = absl::StrCat("seed-", seed);
    std::vector<std::string>& events = seen[id];
    const size_t batches = stage.Trace("batch").size();
    ASSERT_TRUE(Client(daemon.address()).Create(id, spec).ok());
    std::jthread killer([&, batch = random() % 8, delay = random() % 15'000]() mutable {
      pid_t worker = stage.Await("batch", batches + ++batch);
      absl::SleepFor(absl::Microseconds(delay));
      if (victim == kDaemon) kill(daemon.process().pid(), SIGKILL);
      if (victim != kWorker) return;
      const size_t all = size_t{2} * spec.repeat();  // One for each GPU and attempt.
      while (IsGone(worker) && batch < all) worker = stage.Await("batch", batches + ++batch);
      if (!IsGone(worker)) kill(worker, SIGKILL);
    });
    const auto watch = [&] {
      return Client(daemon.address()).Watch(id, events.size(), [&](const v1::Event& event) {
        events.push_back(event.SerializeAsString());
        return victim != kConnection || random() % 2 == 0;
      });
    };
    watch().IgnoreError();
    killer.join();
    if (victim == kDaemon) {
      daemon.Stop(SIGKILL);
      daemon.Start();
    }
    ASSERT_TRUE(Eventually([&] { return watch().ok(); }));
    if (victim == kConnection) {
      EXPECT_EQ(Client(daemon.address()).Get(id)->verdict(), v1::VERDICT_CONFORMANT);
    }
  }

  int interrupted = 0;
  int crashed = 0;
  Client client(daemon.address());
  for (const auto& [id, events] : seen) {
    const Story story = client.Follow(id);
    std::vector<std::string> kept;
    kept.reserve(story.events.size());
    for (const v1::Event& event : story.events) kept.push_back(event.SerializeAsString());
    EXPECT_TRUE(kept == events) << story;
    interrupted += story.job().state() == v1::JOB_STATE_INTERRUPTED;
    crashed += story.counts().crash() > 0;
  }
  std::cout << seen.size() << " jobs: " << interrupted << " interrupted, " << crashed
            << " with a crash\n";
  EXPECT_GT(interrupted, 0);
  EXPECT_GT(crashed, 0);
}

}  // namespace
}  // namespace hipvet::test
