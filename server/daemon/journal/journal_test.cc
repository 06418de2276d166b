#include "server/daemon/journal/journal.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/files/files.h"
#include "tests/support/temp_dir.h"

namespace hipvet::daemon {
namespace {

using ::testing::HasSubstr;
namespace fs = std::filesystem;

constexpr absl::Duration kDay = absl::Hours(24);

class JournalTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<Journal>> Open(absl::Duration age = 36'500 * kDay) {
    return Journal::Open(folder.path(), {.age = age, .bytes = 1 << 20});
  }
  // Also moves the write-ahead log into the file.
  void Alter(const std::string& sql) {
    ASSERT_TRUE(Database::Open(file, true).value()->Script(sql.c_str()).ok());
  }
  static void Add(Journal& journal, const std::string& id, std::optional<absl::Time> end,
                  size_t bytes = 10) {
    v1::Job job;
    job.set_id(id);
    job.set_plan_hash(id);
    v1::ListCasesResponse plan;
    plan.mutable_plan()->set_hash(id + std::string(bytes, '.'));
    ASSERT_TRUE(journal.Create(job, plan, "boot").ok());
    v1::Event event;
    event.set_number(1);
    event.mutable_finding()->set_message(std::string(bytes, '.'));
    job.set_last_event(1);
    if (end) job.mutable_end_time()->set_seconds(absl::ToUnixSeconds(*end));
    ASSERT_TRUE(journal.Append(job, {&event, 1}).ok());
  }
  std::vector<fs::path> SetAside() const {
    std::vector<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
      if (entry.path() != file && entry.path().extension() == ".db") files.push_back(entry);
    }
    return files;
  }

  test::TempDir folder;
  const std::string file = folder / "journal.db";
};

TEST_F(JournalTest, OpensFormat1) {
  Alter(ReadFile("server/daemon/journal/testdata/format_1.sql").value());
  const std::unique_ptr<Journal> journal = Open().value();
  EXPECT_EQ(journal->daemon_id(), "0123456789abcdef0123456789abcdef");
  EXPECT_EQ(journal->Get("old")->verdict(), v1::VERDICT_NONCONFORMANT);
  EXPECT_EQ(journal->PlanOf("old")->plan().cases(0).name(), "a/b");
  const Journal::Page page = journal->Read("old", 0, absl::ZeroDuration()).value();
  EXPECT_TRUE(page.last);
  EXPECT_EQ(page.response.events(0).results().results(0).outcome(), v1::OUTCOME_FAIL);
  Add(*journal, "new", absl::Now());
  EXPECT_EQ(journal->List({})->jobs_size(), 2);
}

TEST_F(JournalTest, RefusesANewerFormatAndLeavesIt) {
  Alter("PRAGMA user_version = 2");
  const std::string before = folder.Read("journal.db");
  EXPECT_THAT(Open().status().message(), HasSubstr("a newer hipvetd"));
  EXPECT_EQ(folder.Read("journal.db"), before);
}

TEST_F(JournalTest, SetsADamagedFileAsideUnchanged) {
  folder.Write("journal.db", "This is no database, but it may be somebody's only copy.");
  Add(*Open().value(), "new", std::nullopt);
  ASSERT_EQ(SetAside().size(), 1);
  EXPECT_THAT(ReadFile(SetAside()[0]).value(), HasSubstr("only copy"));

  Alter("UPDATE events SET event = x'ffff'");
  EXPECT_TRUE(Open().value()->ListUnfinished()->empty());
  EXPECT_EQ(SetAside().size(), 2);
}

TEST_F(JournalTest, OpensWhicheverPageIsDamaged) {
  for (const char* id : {"a", "b", "c"}) Add(*Open().value(), id, std::nullopt, 5000);
  Alter("SELECT * FROM daemon");
  const std::string intact = folder.Read("journal.db");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (size_t page = 0; page < intact.size(); page += 4096) {
    std::string damaged = intact;
    for (size_t i = 0; i < 32; ++i) damaged[page + i] = static_cast<char>(random());
    fs::remove(file + "-wal");
    std::ofstream(file) << damaged;
    const absl::StatusOr<std::unique_ptr<Journal>> journal = Open();
    ASSERT_TRUE(journal.ok()) << page << journal.status();
    Add(**journal, "new", absl::Now());
  }
  EXPECT_FALSE(SetAside().empty());
}

TEST_F(JournalTest, ForgetsEndedJobsByAgeAndThenBySize) {
  const std::unique_ptr<Journal> journal = Open(kDay).value();
  Add(*journal, "unfinished", std::nullopt);
  Add(*journal, "stale", absl::Now() - 2 * kDay);
  Add(*journal, "recent", absl::Now() - kDay / 2);
  EXPECT_TRUE(absl::IsNotFound(journal->Get("stale").status()));
  EXPECT_TRUE(journal->Get("recent").ok());

  for (int i = 0; i < 60; ++i) Add(*journal, absl::StrCat(i), absl::Now(), 100'000);
  EXPECT_TRUE(absl::IsNotFound(journal->Get("recent").status()));
  EXPECT_TRUE(journal->Get("unfinished").ok());
  EXPECT_TRUE(journal->Get("58").ok());
  EXPECT_LT(fs::file_size(file), 3 << 19);
}

}  // namespace
}  // namespace hipvet::daemon
