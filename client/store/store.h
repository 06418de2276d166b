#ifndef HIPVET_CLIENT_STORE_STORE_H_
#define HIPVET_CLIENT_STORE_STORE_H_

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/analysis/run_source.h"
#include "client/store/run_file.h"

namespace hipvet {

// Such as `20270102-130337-5f3a9c`.
std::string NewRunId();

// Whether `id` has the form of NewRunId's, so that nobody is likely to have chosen it.
bool IsMadeUpRunId(std::string_view id);

// A run's id is also its jobs' and its file's name.
absl::Status CheckRunId(std::string_view id);

// The runs in a state folder, each in runs/ID.sqlite.
class Store {
 public:
  explicit Store(const std::filesystem::path& state_dir) : folder_(state_dir / "runs") {}

  std::filesystem::path PathOf(std::string_view id) const;

  struct File {
    std::string id;
    uint64_t bytes = 0;
    absl::Time used;  // When it was last written, or opened by name.
  };
  // It opens none of them.
  absl::StatusOr<std::vector<File>> Files() const;

  struct Entry {
    File file;
    v1::Run run;
  };
  struct Listing {
    std::vector<Entry> runs;  // Newest first.
    std::vector<std::pair<File, absl::Status>> unreadable;
  };
  Listing List() const;

  // `name` if a run has that id, or else the id of the newest with that label but `except_id`.
  absl::StatusOr<std::string> Resolve(const std::string& name,
                                      std::string_view except_id = {}) const;

  // Counts as a use of the run.
  absl::StatusOr<std::unique_ptr<RunFile>> Open(std::string_view id) const;

  absl::Status Forget(std::string_view id) const;

  // The run that `name` resolves to, or else the JSON report at this path.
  absl::StatusOr<std::unique_ptr<RunSource>> Read(const std::string& name,
                                                  std::string_view except_id = {}) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_STORE_STORE_H_
