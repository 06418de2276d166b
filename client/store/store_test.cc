#include "client/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "client/analysis/analysis.h"
#include "client/store/retention.h"
#include "common/files/files.h"
#include "tests/support/temp_dir.h"

namespace hipvet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class StoreTest : public ::testing::Test {
 protected:
  StoreTest() { std::filesystem::create_directory(folder_ / "runs"); }

  absl::StatusOr<std::unique_ptr<RunFile>> Create(const std::string& id,
                                                  const std::string& label = "") {
    v1::StoredRun header;
    header.mutable_run()->set_id(id);
    header.mutable_run()->mutable_spec()->set_label(label);
    header.mutable_run()->mutable_start_time()->set_seconds(++clock_);
    std::vector<v1::StoredHost> hosts(1);
    hosts[0].set_name("a");
    return RunFile::Create(store_.PathOf(id), header, hosts,
                           [](RunFile&) { return absl::OkStatus(); });
  }

  void Age(const std::string& id, int hours) {
    std::filesystem::last_write_time(
        store_.PathOf(id),
        std::filesystem::file_time_type::clock::now() - std::chrono::hours(hours));
  }

  void Keep(const std::string& id, int hours_unused, const std::string& label = "",
            bool ended = true) {
    const auto file = Create(id, label).value();
    ASSERT_TRUE(!ended || file->End().ok());
    Age(id, hours_unused);
  }

  // `hipvet run` of release 0.1.0 wrote it. It must open for good, so never write it again.
  static std::string Version1() {
    return ReadFile("client/store/testdata/version1.sqlite").value();
  }

  test::TempDir folder_;
  Store store_{folder_.path()};
  int clock_ = 0;
};

TEST_F(StoreTest, Version1Opens) {
  folder_.Write("runs/version1.sqlite", Version1());
  const auto run = store_.Read("fixture").value();
  EXPECT_THAT(run->hosts(), ElementsAre("good", "bad", "absent"));
  const v1::Report report = Analyze(*run).value();
  EXPECT_EQ(report.hosts(0).verdict(), v1::VERDICT_CONFORMANT);
  EXPECT_EQ(report.hosts(1).verdict(), v1::VERDICT_NONCONFORMANT);
  EXPECT_EQ(report.hosts(2).verdict(), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(report.failures(0).scenario(), "memcpy/round_trip");
}

TEST_F(StoreTest, ANewerFormatIsRefusedAndLeftAlone) {
  ASSERT_TRUE(Create("r").ok());
  ASSERT_TRUE(
      Database::Open(store_.PathOf("r"), false).value()->Script("PRAGMA user_version = 2").ok());
  EXPECT_THAT(store_.Read("r").status().message(), HasSubstr("newer hipvet"));
  EXPECT_TRUE(absl::IsAlreadyExists(Create("r").status()));
}

TEST_F(StoreTest, DamageNeverTurnsAFailureIntoAPass) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    std::string bytes = Version1();
    for (int i = 0; i < 4; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    folder_.Write("runs/r.sqlite", bytes);
    const auto run = store_.Read("r");
    const auto report = run.ok() ? Analyze(**run) : run.status();
    refused += !report.ok();
    EXPECT_TRUE(!report.ok() || report->exit_code() != 0) << round;
  }
  EXPECT_GT(refused, 0);
}

TEST_F(StoreTest, AnIdGoesBeforeALabelAndALabelMeansItsNewestRun) {
  for (const char* id : {"z", "y", "x"}) ASSERT_TRUE(Create(id, "night").ok());
  ASSERT_TRUE(Create("w", "z").ok());
  EXPECT_EQ(store_.Resolve("z").value(), "z");
  EXPECT_EQ(store_.Resolve("night").value(), "x");
  EXPECT_EQ(store_.Resolve("night", "x").value(), "y");
  EXPECT_TRUE(absl::IsNotFound(store_.Resolve("../runs/z").status()));
}

TEST_F(StoreTest, ALabelDoesNotFallBackToAnOlderRunWhenTheNewestIsDamaged) {
  ASSERT_TRUE(Create("older", "after").ok());
  folder_.Write("runs/newer.sqlite", "not a database, but long enough to be taken for one");
  EXPECT_THAT(store_.Read("after").status().message(), HasSubstr("hipvet forget newer"));
  EXPECT_TRUE(store_.Read("older").ok());
  ASSERT_TRUE(store_.Forget(store_.Resolve("newer").value()).ok());
  EXPECT_TRUE(store_.Read("after").ok());
}

TEST_F(StoreTest, PruningTakesMadeUpIdsFirstAndThenTheLongestUnused) {
  Keep("read", 900);
  Keep("ci-1", 800);
  Keep("ci-2", 700);
  Keep("20270102-130337-5f3a9c", 2);
  ASSERT_TRUE(store_.Read("read").ok());
  EXPECT_THAT(Prune(store_, {.runs = 4}).ids, ElementsAre());
  const Pruned pruned = Prune(store_, {.runs = 2});
  EXPECT_THAT(pruned.ids, ElementsAre("20270102-130337-5f3a9c", "ci-1"));
  EXPECT_FALSE(pruned.still_over);
  EXPECT_EQ(store_.List().runs.size(), 2);
}

TEST_F(StoreTest, PruningSparesWhatSomeoneMayRelyOn) {
  Keep("baseline", 9000, "golden");
  Keep("night-1", 72, "nightly");
  Keep("night-2", 48, "nightly");
  Keep("night-3", 24, "nightly");
  Keep("abandoned", 1000, "", /*ended=*/false);
  Keep("detached", 100, "", /*ended=*/false);
  Keep("recent", 0);
  folder_.Write("runs/unreadable.sqlite", "not a database, but long enough to be taken for one");
  Age("unreadable", 9000);
  const Pruned pruned = Prune(store_, {.bytes = 1});
  EXPECT_THAT(pruned.ids, ElementsAre("abandoned", "night-1"));
  EXPECT_TRUE(pruned.still_over);
  EXPECT_EQ(store_.Files()->size(), 6);
}

TEST_F(StoreTest, ASlowerClientDoesNotUndoWhatAnotherCollected) {
  const auto slower = Create("r").value();
  const auto faster = store_.Open("r").value();
  v1::StoredHost host = slower->hosts()[0];
  v1::HostRecord record;
  host.set_progress(v1::StoredHost::PROGRESS_COLLECTED);
  record.set_planned(7);
  ASSERT_TRUE(faster->Save(0, host, record).ok());
  host.set_progress(v1::StoredHost::PROGRESS_STARTED);
  ASSERT_TRUE(slower->Save(0, host, {}).ok());
  record.Clear();
  ASSERT_TRUE(slower->Load(0, record).ok());
  EXPECT_EQ(record.planned(), 7);
  EXPECT_EQ(slower->hosts()[0].progress(), v1::StoredHost::PROGRESS_COLLECTED);
}

}  // namespace
}  // namespace hipvet
