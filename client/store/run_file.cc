#include "client/store/run_file.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "google/protobuf/util/time_util.h"

namespace hipvet {
namespace {

// Each blob is a message of store.proto or run.proto. Records are compressed with zlib.
constexpr char kSchema[] = R"(
  CREATE TABLE run(header BLOB NOT NULL, cancelled INTEGER NOT NULL);
  CREATE TABLE plans(hash BLOB PRIMARY KEY, plan BLOB NOT NULL);
  CREATE TABLE hosts(position INTEGER PRIMARY KEY, host BLOB NOT NULL);
  CREATE TABLE records(position INTEGER, shelf INTEGER, size INTEGER NOT NULL, record BLOB NOT NULL,
                       PRIMARY KEY(position, shelf));
)";

absl::Status Damaged() { return absl::DataLossError("the run's file is damaged"); }

absl::Status Parse(std::string_view bytes, google::protobuf::MessageLite& message) {
  return message.ParseFromString(bytes) ? absl::OkStatus() : Damaged();
}

absl::StatusOr<std::unique_ptr<Database>> Connect(const std::string& path, bool create) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Database::Open(path, create));
  // A commit survives the process. The copy that survives a power cut is each daemon's journal.
  RETURN_IF_ERROR(database->Script("PRAGMA synchronous = OFF"));
  return database;
}

}  // namespace

const v1::RunPlan* FindPlan(const std::vector<v1::RunPlan>& plans, std::string_view hash) {
  const auto found = std::ranges::find_if(
      plans, [&](const v1::RunPlan& plan) { return plan.plan().hash() == hash; });
  return found == plans.end() ? nullptr : &*found;
}

bool AwaitsResults(const v1::StoredHost& host) {
  return host.verdict() == v1::VERDICT_UNSPECIFIED ||
         host.progress() == v1::StoredHost::PROGRESS_STARTED;
}

absl::StatusOr<std::unique_ptr<RunFile>> RunFile::Create(
    const std::string& path, v1::StoredRun header, std::vector<v1::StoredHost> hosts,
    absl::FunctionRef<absl::Status(RunFile&)> fill) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> connected, Connect(path, /*create=*/true));
  std::unique_ptr<RunFile> file(new RunFile(std::move(connected)));
  file->header_ = std::move(header);
  file->hosts_ = std::move(hosts);
  file->creating_ = true;
  Database& database = *file->database_;
  RETURN_IF_ERROR(database.Transaction([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t version, database.Integer("PRAGMA user_version"));
    if (version != 0) return absl::AlreadyExistsError(path + " already holds a run");
    RETURN_IF_ERROR(
        database.Script(absl::StrCat(kSchema, "PRAGMA user_version = ", kFormatVersion).c_str()));
    RETURN_IF_ERROR(
        database.Run("INSERT INTO run VALUES(?, 0)", {file->header_.SerializeAsString()}));
    for (int64_t position = 0; const v1::StoredHost& host : file->hosts_) {
      RETURN_IF_ERROR(
          database.Run("INSERT INTO hosts VALUES(?, ?)", {position++, host.SerializeAsString()}));
    }
    return fill(*file);
  }));
  file->creating_ = false;
  return file;
}

absl::StatusOr<std::unique_ptr<RunFile>> RunFile::OpenHeader(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0) return absl::NotFoundError(path + " does not exist");
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Connect(path, /*create=*/false));
  ASSIGN_OR_RETURN(const int64_t version, database->Integer("PRAGMA user_version"));
  if (version == 0) return absl::NotFoundError(path + " holds no run");
  if (version != kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has format ", version, ", which needs a newer hipvet"));
  }
  std::unique_ptr<RunFile> file(new RunFile(std::move(database)));
  RETURN_IF_ERROR(file->database_->Run("SELECT header FROM run", {}, [&](const Database::Row& row) {
    return Parse(row.Bytes(0), file->header_);
  }));
  return file;
}

absl::StatusOr<v1::StoredRun> RunFile::ReadHeader(const std::string& path) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RunFile> file, OpenHeader(path));
  return file->header_;
}

absl::StatusOr<std::unique_ptr<RunFile>> RunFile::Open(const std::string& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<RunFile> file, OpenHeader(path));
  RETURN_IF_ERROR(file->database_->Run(
      "SELECT host FROM hosts ORDER BY position", {},
      [&](const Database::Row& row) { return Parse(row.Bytes(0), file->hosts_.emplace_back()); }));
  RETURN_IF_ERROR(file->database_->Run("SELECT plan FROM plans", {}, [&](const Database::Row& row) {
    return Parse(row.Bytes(0), file->plans_.emplace_back());
  }));
  return file;
}

absl::Status RunFile::AddPlan(const v1::RunPlan& plan) {
  if (FindPlan(plan.plan().hash()) != nullptr) return absl::OkStatus();
  RETURN_IF_ERROR(database_->Run("INSERT OR IGNORE INTO plans VALUES(?, ?)",
                                 {plan.plan().hash(), plan.SerializeAsString()}));
  plans_.push_back(plan);
  return absl::OkStatus();
}

absl::Status RunFile::Load(size_t position, v1::HostRecord& record, Shelf shelf) {
  RETURN_IF_ERROR(database_->Run(
      "SELECT size, record FROM records WHERE position = ? AND shelf = ?",
      {static_cast<int64_t>(position), static_cast<int64_t>(shelf)}, [&](const Database::Row& row) {
        uLongf size = row.Integer(0);
        if (size > std::numeric_limits<int>::max()) return Damaged();
        const auto bytes = std::make_unique_for_overwrite<char[]>(size);
        const std::string_view packed = row.Bytes(1);
        const int code = uncompress(reinterpret_cast<Bytef*>(bytes.get()), &size,
                                    reinterpret_cast<const Bytef*>(packed.data()), packed.size());
        return code == Z_OK ? Parse({bytes.get(), size}, record) : Damaged();
      }));
  record.set_name(hosts_[position].name());
  record.set_address(hosts_[position].address());
  return absl::OkStatus();
}

absl::Status RunFile::WriteRecord(size_t position, Shelf shelf, const v1::HostRecord& record) {
  const std::string bytes = record.SerializeAsString();
  uLongf size = compressBound(bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(size);
  if (compress2(reinterpret_cast<Bytef*>(packed.get()), &size,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED) != Z_OK) {
    return absl::ResourceExhaustedError("out of memory");
  }
  return database_->Run("INSERT OR REPLACE INTO records VALUES(?, ?, ?, ?)",
                        {static_cast<int64_t>(position), static_cast<int64_t>(shelf),
                         std::ssize(bytes), std::string_view(packed.get(), size)});
}

absl::Status RunFile::Save(size_t position, const v1::StoredHost& host,
                           const v1::HostRecord& record) {
  const auto key = static_cast<int64_t>(position);
  const auto write = [&]() -> absl::Status {
    v1::StoredHost& kept = hosts_[position];
    RETURN_IF_ERROR(
        database_->Run("SELECT host FROM hosts WHERE position = ?", {key},
                       [&](const Database::Row& row) { return Parse(row.Bytes(0), kept); }));
    if (kept.progress() > host.progress()) return absl::OkStatus();
    kept = host;
    RETURN_IF_ERROR(database_->Run("UPDATE hosts SET host = ? WHERE position = ?",
                                   {host.SerializeAsString(), key}));
    return WriteRecord(position, Shelf::kCurrent, record);
  };
  return creating_ ? write() : database_->Transaction(write);
}

absl::Status RunFile::SaveEarlier(size_t position, const v1::HostRecord& record) {
  return WriteRecord(position, Shelf::kEarlier, record);
}

std::vector<size_t> RunFile::DistinctHosts() const {
  std::vector<size_t> positions;
  absl::flat_hash_set<std::string_view> seen;
  for (size_t position = 0; position < hosts_.size(); ++position) {
    const std::string& identity = hosts_[position].identity();
    if (identity.empty() || seen.insert(identity).second) positions.push_back(position);
  }
  return positions;
}

absl::Status RunFile::End() {
  if (run().has_end_time()) return absl::OkStatus();
  *header_.mutable_run()->mutable_end_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  return database_->Run("UPDATE run SET header = ?", {header_.SerializeAsString()});
}

absl::Status RunFile::RequestCancel() { return database_->Run("UPDATE run SET cancelled = 1"); }

absl::StatusOr<bool> RunFile::CancelRequested() {
  ASSIGN_OR_RETURN(const int64_t cancelled, database_->Integer("SELECT cancelled FROM run"));
  return cancelled != 0;
}

}  // namespace hipvet
