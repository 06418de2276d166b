#ifndef HIPVET_SERVER_DAEMON_JOURNAL_JOURNAL_H_
#define HIPVET_SERVER_DAEMON_JOURNAL_JOURNAL_H_

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/sqlite/database.h"
#include "hipvet/v1/service.pb.h"

namespace hipvet::daemon {

// The jobs and their events, on disk. Clients are answered only from here, and a write is on the
// disk before it returns, so whatever they have seen survives a power cut. Thread-safe.
class Journal {
 public:
  struct Limits {
    absl::Duration age;
    int64_t bytes;
  };
  struct Unfinished {
    v1::Job job;
    std::string boot_id;
  };
  struct Page {
    v1::WatchJobResponse response;
    bool last = false;  // The job has ended, and has no later events.
  };

  // A damaged journal is renamed, and a new one begun. One from a newer release is refused.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(const std::filesystem::path& folder,
                                                       Limits limits);

  const std::string& daemon_id() const { return daemon_id_; }

  // RESOURCE_EXHAUSTED if the disk has no room for a job.
  absl::Status Create(const v1::Job& job, const v1::ListCasesResponse& plan,
                      std::string_view boot_id);
  // Replaces the job and adds the events, all or nothing.
  absl::Status Append(const v1::Job& job, std::span<const v1::Event> events);

  absl::StatusOr<v1::Job> Get(std::string_view id);
  absl::StatusOr<v1::ListCasesResponse> PlanOf(std::string_view id);
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request);
  absl::StatusOr<std::vector<Unfinished>> ListUnfinished();

  // A bounded number of the events after `after`. None if none came within `wait`.
  absl::StatusOr<Page> Read(std::string_view id, uint64_t after, absl::Duration wait);
  // All the events so far.
  absl::Status Replay(std::string_view id, absl::FunctionRef<void(const v1::Event&)> visit);

 private:
  Journal(std::filesystem::path folder, Limits limits)
      : folder_(std::move(folder)), limits_(limits) {}

  absl::Status Load();
  absl::Status Verify();
  absl::Status Prune();
  absl::StatusOr<v1::Job> Find(std::string_view id);

  const std::filesystem::path folder_;
  const Limits limits_;
  std::string daemon_id_;
  std::mutex mutex_;
  std::condition_variable appended_;
  std::unique_ptr<Database> database_;
  absl::Status last_append_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOURNAL_JOURNAL_H_
