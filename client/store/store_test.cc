#include "client/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "client/analysis/analysis.h"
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
  folder_.Write("runs/junk.sqlite", "not a database, but long enough to be taken for one");
  EXPECT_EQ(store_.Find("z").value()->run().id(), "z");
  EXPECT_EQ(store_.Find("night").value()->run().id(), "x");
  EXPECT_EQ(store_.Find("night", "x").value()->run().id(), "y");
  EXPECT_TRUE(absl::IsNotFound(store_.Find("../runs/z").status()));
  EXPECT_EQ(store_.List().unreadable.size(), 1);
}

TEST_F(StoreTest, ASlowerClientDoesNotUndoWhatAnotherCollected) {
  const auto slower = Create("r").value();
  const auto faster = store_.Find("r").value();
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
