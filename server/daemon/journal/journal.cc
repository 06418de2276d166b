#include "server/daemon/journal/journal.h"

#include <fcntl.h>

#include <algorithm>
#include <limits>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/files/descriptor.h"
#include "common/status_macros.h"
#include "server/daemon/log.h"

namespace hipvet::daemon {
namespace {

namespace fs = std::filesystem;
using Row = Database::Row;

constexpr std::string_view kFile = "journal.db";
constexpr int64_t kFormatVersion = 1;
constexpr uintmax_t kRoomForAJob = 16 << 20;
constexpr size_t kPageBytes = 256 << 10;

// The blobs are Job, ListCasesResponse and Event messages.
constexpr const char* kSchema = R"(
  CREATE TABLE daemon (id TEXT NOT NULL);
  CREATE TABLE plans (hash BLOB PRIMARY KEY, plan BLOB NOT NULL);
  CREATE TABLE jobs (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL UNIQUE,
    plan_hash BLOB NOT NULL,
    boot_id BLOB NOT NULL,
    end_seconds INTEGER,
    job BLOB NOT NULL);
  CREATE INDEX jobs_by_end ON jobs (end_seconds);
  CREATE INDEX jobs_by_plan ON jobs (plan_hash);
  CREATE TABLE events (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    event BLOB NOT NULL,
    PRIMARY KEY (job, number));
  CREATE TRIGGER drop_unused_plan AFTER DELETE ON jobs BEGIN
    DELETE FROM plans WHERE hash = old.plan_hash
      AND NOT EXISTS (SELECT 1 FROM jobs WHERE plan_hash = old.plan_hash);
  END;
  INSERT INTO daemon VALUES (lower(hex(randomblob(16))));
  PRAGMA user_version = 1;
)";

// Parses the first column of each row into the message that `next` gives, until it gives null.
absl::Status ReadMessages(Database& database, const char* sql,
                          std::initializer_list<Database::Value> values,
                          absl::FunctionRef<google::protobuf::Message*(const Row&)> next) {
  const absl::Status status = database.Run(sql, values, [&](const Row& row) {
    google::protobuf::Message* message = next(row);
    if (message == nullptr) return absl::CancelledError();
    return message->ParseFromString(row.Bytes(0))
               ? absl::OkStatus()
               : absl::DataLossError("the journal has a damaged record");
  });
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

absl::Status SetAside(const fs::path& folder, const absl::Status& why) {
  const fs::path aside =
      folder / absl::FormatTime("damaged-%Y%m%dT%H%M%E3SZ.db", absl::Now(), absl::UTCTimeZone());
  for (const std::string_view suffix : {"-wal", ""}) {
    std::error_code error;
    fs::rename(folder / absl::StrCat(kFile, suffix), absl::StrCat(aside.native(), suffix), error);
    if (error && error != std::errc::no_such_file_or_directory) {
      return absl::ErrnoToStatus(error.value(), "cannot set the damaged journal aside");
    }
  }
  Log(Level::kError, "journal_set_aside", {{"file", aside.native()}, {"message", why.message()}});
  return absl::OkStatus();
}

// SQLite syncs the folder of its files, but that folder may itself be new.
void SyncFoldersAbove(fs::path folder) {
  while (folder.has_relative_path()) {
    folder = folder.parent_path();
    const Descriptor above(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (above.valid()) fsync(above.get());
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(const fs::path& folder, Limits limits) {
  std::unique_ptr<Journal> journal(new Journal(folder, limits));
  absl::Status status = journal->Load();
  // The statements are fixed, so if SQLite rejects one it is the file that is wrong.
  if (absl::IsDataLoss(status) || absl::IsInternal(status)) {
    journal.reset(new Journal(folder, limits));
    RETURN_IF_ERROR(SetAside(folder, status));
    status = journal->Load();
  }
  RETURN_IF_ERROR(status);
  return journal;
}

absl::Status Journal::Load() {
  ASSIGN_OR_RETURN(database_, Database::Open(fs::absolute(folder_ / kFile), /*create=*/true));
  RETURN_IF_ERROR(database_->SkipCheckpointOnClose());
  // With no other user, the log needs no shared memory.
  RETURN_IF_ERROR(database_->Script("PRAGMA locking_mode = EXCLUSIVE"));
  ASSIGN_OR_RETURN(const int64_t version, database_->Integer("PRAGMA user_version"));
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("a newer hipvetd wrote ", (folder_ / kFile).native(), " in format ", version,
                     ", and this one reads format ", kFormatVersion,
                     "; upgrade hipvet or use another --state-dir"));
  }
  RETURN_IF_ERROR(database_->Script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
      "PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -512; PRAGMA secure_delete = OFF"));
  if (version == 0) {
    SyncFoldersAbove(fs::absolute(folder_));
    RETURN_IF_ERROR(database_->Transaction([&] { return database_->Script(kSchema); }));
  }
  RETURN_IF_ERROR(Verify());
  // A daemon that was killed in a commit leaves it readable, but perhaps not on the disk. This
  // syncs the log before it does anything that needs room.
  if (version != 0) database_->Script("PRAGMA wal_checkpoint").IgnoreError();
  Prune().IgnoreError();  // History can still be read from a full disk.
  return database_->Run("SELECT id FROM daemon", {}, [&](const Row& row) {
    daemon_id_ = row.Bytes(0);
    return absl::OkStatus();
  });
}

absl::Status Journal::Verify() {
  std::string report;
  RETURN_IF_ERROR(database_->Run("PRAGMA quick_check(1)", {}, [&](const Row& row) {
    report = row.Bytes(0);
    return absl::OkStatus();
  }));
  if (report != "ok") return absl::DataLossError("the journal is damaged: " + report);
  // These are about to be closed, which takes all their records.
  ASSIGN_OR_RETURN(const std::vector<Unfinished> jobs, ListUnfinished());
  for (const Unfinished& unfinished : jobs) {
    absl::Status status = PlanOf(unfinished.job.id()).status();
    status.Update(Replay(unfinished.job.id(), [](const v1::Event&) {}));
    RETURN_IF_ERROR(absl::IsNotFound(status) ? absl::DataLossError(status.message()) : status);
  }
  return absl::OkStatus();
}

absl::Status Journal::Prune() {
  return database_->Transaction([&]() -> absl::Status {
    RETURN_IF_ERROR(database_->Run("DELETE FROM jobs WHERE end_seconds < ?",
                                   {absl::ToUnixSeconds(absl::Now() - limits_.age)}));
    while (true) {
      ASSIGN_OR_RETURN(const int64_t bytes,
                       database_->Integer("SELECT (page_count - freelist_count) * page_size FROM "
                                          "pragma_page_count, pragma_freelist_count, "
                                          "pragma_page_size"));
      ASSIGN_OR_RETURN(const int64_t oldest,
                       database_->Integer("SELECT serial FROM jobs WHERE end_seconds >= 0 "
                                          "ORDER BY end_seconds, serial LIMIT 1"));
      if (bytes <= limits_.bytes || oldest == 0) return absl::OkStatus();
      RETURN_IF_ERROR(database_->Run("DELETE FROM jobs WHERE serial = ?", {oldest}));
    }
  });
}

absl::Status Journal::Create(const v1::Job& job, const v1::ListCasesResponse& plan,
                             std::string_view boot_id) {
  std::error_code unknown;
  if (const uintmax_t room = fs::space(folder_, unknown).available; room < kRoomForAJob) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the disk of hipvetd's state is full: ", room >> 20,
                     " MiB are free, and a job needs ", kRoomForAJob >> 20));
  }
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Prune());
  return database_->Transaction([&]() -> absl::Status {
    RETURN_IF_ERROR(database_->Run("INSERT OR IGNORE INTO plans VALUES (?, ?)",
                                   {job.plan_hash(), plan.SerializeAsString()}));
    return database_->Run("INSERT INTO jobs (id, plan_hash, boot_id, job) VALUES (?, ?, ?, ?)",
                          {job.id(), job.plan_hash(), boot_id, job.SerializeAsString()});
  });
}

absl::Status Journal::Append(const v1::Job& job, std::span<const v1::Event> events) {
  const std::lock_guard lock(mutex_);
  last_append_ = database_->Transaction([&]() -> absl::Status {
    for (const v1::Event& event : events) {
      RETURN_IF_ERROR(database_->Run(
          "INSERT OR REPLACE INTO events SELECT serial, ?, ? FROM jobs WHERE id = ?",
          {static_cast<int64_t>(event.number()), event.SerializeAsString(), job.id()}));
    }
    return database_->Run("UPDATE jobs SET job = ?, end_seconds = nullif(?, 0) WHERE id = ?",
                          {job.SerializeAsString(), job.end_time().seconds(), job.id()});
  });
  appended_.notify_all();
  return last_append_;
}

absl::StatusOr<v1::Job> Journal::Find(std::string_view id) {
  v1::Job job;
  RETURN_IF_ERROR(ReadMessages(*database_, "SELECT job FROM jobs WHERE id = ?", {id},
                               [&](const Row&) { return &job; }));
  if (job.id().empty()) {
    return absl::NotFoundError(absl::StrCat("no job '", absl::CHexEscape(id.substr(0, 128)), "'"));
  }
  return job;
}

absl::StatusOr<v1::Job> Journal::Get(std::string_view id) {
  const std::lock_guard lock(mutex_);
  return Find(id);
}

absl::StatusOr<v1::ListCasesResponse> Journal::PlanOf(std::string_view id) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const v1::Job job, Find(id));
  v1::ListCasesResponse plan;
  RETURN_IF_ERROR(ReadMessages(*database_, "SELECT plan FROM plans WHERE hash = ?",
                               {job.plan_hash()}, [&](const Row&) { return &plan; }));
  if (!plan.has_plan()) return absl::DataLossError("the journal has lost a job's plan");
  return plan;
}

absl::StatusOr<v1::ListJobsResponse> Journal::List(const v1::ListJobsRequest& request) {
  int64_t from = std::numeric_limits<int64_t>::max();
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &from)) {
    return absl::InvalidArgumentError("page_token is not from an earlier response");
  }
  const int count = request.page_size() == 0 ? 100 : std::min(request.page_size(), 1000U);
  const std::lock_guard lock(mutex_);
  Prune().IgnoreError();
  v1::ListJobsResponse response;
  size_t bytes = 0;
  RETURN_IF_ERROR(ReadMessages(
      *database_, "SELECT job, serial FROM jobs WHERE serial <= ? ORDER BY serial DESC", {from},
      [&](const Row& row) -> v1::Job* {
        if (response.jobs_size() == count || bytes > kPageBytes) {
          response.set_next_page_token(absl::StrCat(row.Integer(1)));
          return nullptr;
        }
        bytes += row.Bytes(0).size();
        return response.add_jobs();
      }));
  return response;
}

absl::StatusOr<std::vector<Journal::Unfinished>> Journal::ListUnfinished() {
  const std::lock_guard lock(mutex_);
  std::vector<Unfinished> jobs;
  RETURN_IF_ERROR(ReadMessages(
      *database_, "SELECT job, boot_id FROM jobs WHERE end_seconds IS NULL ORDER BY serial", {},
      [&](const Row& row) {
        return &jobs.emplace_back(Unfinished{.boot_id = std::string(row.Bytes(1))}).job;
      }));
  return jobs;
}

absl::StatusOr<Journal::Page> Journal::Read(std::string_view id, uint64_t after,
                                            absl::Duration wait) {
  std::unique_lock lock(mutex_);
  absl::StatusOr<v1::Job> job;
  const bool news = appended_.wait_for(lock, absl::ToChronoNanoseconds(wait), [&] {
    job = Find(id);
    return !job.ok() || job->last_event() != after || job->has_end_time();
  });
  RETURN_IF_ERROR(job.status());
  if (after > job->last_event()) {
    return absl::OutOfRangeError(absl::StrCat("the job has only ", job->last_event(), " events"));
  }
  if (!news && wait > absl::ZeroDuration() && !last_append_.ok()) {
    return absl::UnavailableError(absl::StrCat(
        last_append_.message(), "; the job's results are held until they can be written"));
  }
  Page page;
  size_t bytes = 0;
  RETURN_IF_ERROR(ReadMessages(
      *database_,
      "SELECT event FROM events WHERE job = (SELECT serial FROM jobs WHERE id = ?) AND number > ? "
      "ORDER BY number",
      {id, static_cast<int64_t>(after)}, [&](const Row& row) -> v1::Event* {
        if (bytes > kPageBytes) return nullptr;
        bytes += row.Bytes(0).size();
        return page.response.add_events();
      }));
  const auto& events = page.response.events();
  const uint64_t reached = after + events.size();
  if (events.empty() ? reached != job->last_event() : events.rbegin()->number() != reached) {
    return absl::DataLossError("the journal has lost some of a job's events");
  }
  page.last = job->has_end_time() && reached == job->last_event();
  return page;
}

absl::Status Journal::Replay(std::string_view id, absl::FunctionRef<void(const v1::Event&)> visit) {
  for (uint64_t after = 0;;) {
    ASSIGN_OR_RETURN(const Page page, Read(id, after, absl::ZeroDuration()));
    for (const v1::Event& event : page.response.events()) visit(event);
    after += page.response.events_size();
    if (page.last || page.response.events().empty()) return absl::OkStatus();
  }
}

}  // namespace hipvet::daemon
