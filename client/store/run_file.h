#ifndef HIPVET_CLIENT_STORE_RUN_FILE_H_
#define HIPVET_CLIENT_STORE_RUN_FILE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/sqlite/database.h"
#include "hipvet/v1/store.pb.h"

namespace hipvet {

// Null if there is none.
const v1::RunPlan* FindPlan(const std::vector<v1::RunPlan>& plans, std::string_view hash);

// Whether the host may have results that the file lacks.
bool AwaitsResults(const v1::StoredHost& host);

// One run, in a SQLite file of its own. Only the hosts' standing is held in memory; their records
// are read and written one at a time. Several processes may have the file open.
class RunFile {
 public:
  static constexpr int kFormatVersion = 1;

  // A host's record in this run, or in the one that it retries.
  enum class Shelf { kCurrent = 0, kEarlier = 1 };

  // ALREADY_EXISTS if the file holds a run. With an empty path the run is not kept. `fill` may
  // write to the new run before anyone else can see it.
  static absl::StatusOr<std::unique_ptr<RunFile>> Create(
      const std::string& path, v1::StoredRun header, std::vector<v1::StoredHost> hosts,
      absl::FunctionRef<absl::Status(RunFile&)> fill);

  // NOT_FOUND if the file is absent or holds no run.
  static absl::StatusOr<std::unique_ptr<RunFile>> Open(const std::string& path);
  // The header alone, however large the run.
  static absl::StatusOr<v1::StoredRun> ReadHeader(const std::string& path);

  const v1::StoredRun& header() const { return header_; }
  const v1::Run& run() const { return header_.run(); }
  const std::vector<v1::StoredHost>& hosts() const { return hosts_; }
  const std::vector<v1::RunPlan>& plans() const { return plans_; }

  // Null if there is none. Valid until the next AddPlan.
  const v1::RunPlan* FindPlan(std::string_view hash) const {
    return hipvet::FindPlan(plans_, hash);
  }
  absl::Status AddPlan(const v1::RunPlan& plan);

  // Fills the empty `record`, with only the name and address if nothing was saved.
  absl::Status Load(size_t position, v1::HostRecord& record, Shelf shelf = Shelf::kCurrent);
  // Yields to another process that has got further with this host.
  absl::Status Save(size_t position, const v1::StoredHost& host, const v1::HostRecord& record);
  absl::Status SaveEarlier(size_t position, const v1::HostRecord& record);

  // The positions that count: of several names for one daemon, the first.
  std::vector<size_t> DistinctHosts() const;

  // Records the time, unless the run has ended before.
  absl::Status End();

  // Tells every process that drives this run to cancel it.
  absl::Status RequestCancel();
  absl::StatusOr<bool> CancelRequested();

 private:
  explicit RunFile(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  static absl::StatusOr<std::unique_ptr<RunFile>> OpenHeader(const std::string& path);
  absl::Status WriteRecord(size_t position, Shelf shelf, const v1::HostRecord& record);

  std::unique_ptr<Database> database_;
  v1::StoredRun header_;
  std::vector<v1::StoredHost> hosts_;
  std::vector<v1::RunPlan> plans_;
  bool creating_ = false;  // Create's transaction is open.
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_STORE_RUN_FILE_H_
