// What a power cut, a full disk, damage and time do to the journal.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/sqlite/database.h"
#include "tests/daemon/client.h"
#include "tests/daemon/stage.h"

namespace hipvet::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
namespace fs = std::filesystem;

// What a client has been told of a job.
struct Seen {
  bool created = false;
  std::vector<std::string> events;
  bool ended = false;
};

// A daemon on the disk of fake_disk.cc.
class Disk : public ::testing::Test {
 protected:
  void StartAfresh(std::vector<std::string> flags = {}) {
    daemon.reset();
    disk.emplace();
    DaemonOptions options = stage.Options(std::move(flags));
    options.environment = Preloading("tests/daemon/libfake_disk.so");
    options.environment.push_back("FAKE_DISK=" + disk->path().native());
    daemon.emplace(options);
  }

  std::string Synced(const fs::path& path) const {
    return disk->Read(absl::StrReplaceAll(fs::canonical(path).native(), {{"/", "%"}}));
  }

  bool IsLinked(const fs::path& path) const {
    const std::vector<std::string> names = absl::StrSplit(Synced(path.parent_path()), '\n');
    return std::ranges::count(names, path.filename().native()) > 0;
  }

  void Kill() {
    daemon->Stop(SIGKILL);
    fs::remove(*disk / "fuse");
  }

  void CutPower() {
    Kill();
    const fs::path state = daemon->state_dir();
    for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(state), {})) {
      const bool survives = IsLinked(state) && IsLinked(file);
      const std::string content = Synced(file);
      fs::remove(file);
      if (survives) std::ofstream(file) << content;
    }
  }

  void Watch(Seen& seen) {
    seen.ended = Client(daemon->address())
                     .Watch("job", seen.events.size(),
                            [&](const v1::Event& event) {
                              seen.events.push_back(event.SerializeAsString());
                              return true;
                            })
                     .ok();
    seen.created |= !seen.events.empty();
  }

  // Runs a job until the daemon is killed, having written but not synced, after so many syncs.
  Seen RunFor(int syncs) {
    StartAfresh();
    disk->Write("fuse", std::string(syncs, '.'));
    Seen seen{.created = Client(daemon->address()).Create("job", spec).ok()};
    Watch(seen);
    return seen;
  }

  void ExpectToSurviveAPowerCut(const Seen& seen) {
    CutPower();
    daemon->Start();
    if (!seen.created) return;
    ASSERT_TRUE(Client(daemon->address()).Get("job").ok());
    Seen kept;
    Watch(kept);
    ASSERT_TRUE(kept.ended);
    if (!seen.ended) kept.events.resize(seen.events.size());
    EXPECT_TRUE(kept.events == seen.events) << Client(daemon->address()).Follow("job");
  }

  void Alter(const char* sql) {
    daemon->Stop(SIGTERM);
    ASSERT_TRUE(
        Database::Open(daemon->state_dir() + "/journal.db", false).value()->Script(sql).ok());
  }

  Stage stage;
  std::optional<TempDir> disk;
  std::optional<Daemon> daemon;
  const std::vector<std::string> cases = CasesOf(v1::SCOPE_GPU);
  v1::JobSpec spec = Spec({cases[0], cases[1]});
};

TEST_F(Disk, WhatAClientHasSeenSurvivesAPowerCutAtAnySync) {
  spec.set_repeat(LongRun() ? 100 : 5);
  int cuts_in_mid_job = 0;
  Seen seen;
  for (int syncs = 0; !seen.ended; ++syncs) {
    SCOPED_TRACE(syncs);
    seen = RunFor(syncs);
    ExpectToSurviveAPowerCut(seen);
    cuts_in_mid_job += seen.created && !seen.ended;
  }
  EXPECT_GT(cuts_in_mid_job, 0);
}

// The next daemon finds in the page cache what the killed one never synced.
TEST_F(Disk, AndSoDoesWhatItSawOnlyAfterARestart) {
  for (int syncs = 0, ended = 0; ended == 0; ++syncs) {
    SCOPED_TRACE(syncs);
    Seen seen = RunFor(syncs);
    ended += seen.ended;
    Kill();
    daemon->Start();
    Watch(seen);
    ExpectToSurviveAPowerCut(seen);
  }
}

TEST_F(Disk, WithLittleRoomNewJobsAreRefusedAndOldOnesCanBeRead) {
  StartAfresh();
  Client client(daemon->address());
  const std::string id = client.Run(spec).job().id();
  disk->Write("full", "");
  const absl::Status refusal = client.Create("job", spec).status();
  EXPECT_EQ(refusal.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_THAT(refusal.message(), HasSubstr("is full: 0 MiB are free"));
  EXPECT_EQ(client.Follow(id).verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Disk, ADaemonStartsOnAFullOneAndClosesItsJobsOnceThereIsRoom) {
  daemon.emplace(stage.Options());
  stage.Script("cases hang");
  for (const char* id : {"a", "b"}) ASSERT_TRUE(Client(daemon->address()).Create(id, spec).ok());
  stage.Await("hanging");
  daemon->Stop(SIGKILL);

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{4096, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &full), 0);
  daemon->Start();
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  Client client(daemon->address());
  EXPECT_FALSE(client.Get("b")->has_end_time());

  ASSERT_EQ(prlimit(daemon->process().pid(), RLIMIT_FSIZE, &usual, nullptr), 0);
  for (const char* id : {"a", "b"}) {
    ASSERT_TRUE(Eventually([&] { return client.Get(id)->has_end_time(); }));
    EXPECT_EQ(client.Follow(id).job().state(), v1::JOB_STATE_INTERRUPTED);
  }
}

TEST_F(Disk, ADamagedJournalIsSetAsideAndANewerOneIsRefused) {
  daemon.emplace(stage.Options());
  Alter("PRAGMA user_version = 2");
  const Finished refused = RunToEnd({{daemon->options().program, "--listen", daemon->address(),
                                      "--state-dir", daemon->state_dir()}});
  EXPECT_EQ(refused.exit_code, 2);
  EXPECT_THAT(refused.err, HasSubstr("a newer hipvetd"));

  std::ofstream(daemon->state_dir() + "/journal.db") << "This may be somebody's only copy.";
  daemon->Start();
  EXPECT_THAT(daemon->process().err(), HasSubstr("journal_set_aside"));
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(daemon->state_dir()), {}),
              Contains(HasSubstr("/damaged-")));
  EXPECT_EQ(Client(daemon->address()).Run(spec).verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(Disk, HistoryIsBoundedByAgeAndBySize) {
  daemon.emplace(stage.Options({"--history-days", "2", "--history-mib", "1"}));
  const std::string stale = Client(daemon->address()).Run(spec).job().id();
  const std::string recent = Client(daemon->address()).Run(spec).job().id();
  Alter("UPDATE jobs SET end_seconds = end_seconds - 86400 * iif(serial = 1, 3, 1)");
  daemon->Start();
  Client client(daemon->address());
  EXPECT_EQ(client.Get(stale).status().code(), absl::StatusCode::kNotFound);
  EXPECT_TRUE(client.Get(recent).ok());

  stage.Script("cases verbose");
  for (int i = 0; i < 8; ++i) client.Run(Spec({cases[0]}));  // 200 kB each.
  EXPECT_EQ(client.Get(recent).status().code(), absl::StatusCode::kNotFound);
  EXPECT_THAT(client.List()->jobs_size(), ::testing::AllOf(::testing::Ge(3), ::testing::Le(5)));
}

}  // namespace
}  // namespace hipvet::test
