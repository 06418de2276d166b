#ifndef HIPVET_CLIENT_STORE_STORE_H_
#define HIPVET_CLIENT_STORE_STORE_H_

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/analysis/run_source.h"
#include "client/store/run_file.h"

namespace hipvet {

// Such as `20270102-130337-5f3a9c`.
std::string NewRunId();

// A run's id is also its jobs' and its file's name.
absl::Status CheckRunId(std::string_view id);

// The runs in a state folder, each in runs/ID.sqlite.
class Store {
 public:
  explicit Store(const std::filesystem::path& state_dir) : folder_(state_dir / "runs") {}

  std::filesystem::path PathOf(std::string_view id) const;

  struct Listing {
    std::vector<v1::Run> runs;  // Newest first.
    std::vector<absl::Status> unreadable;
  };
  Listing List() const;

  // The run with this id, or else the newest with this label other than `except_id`.
  absl::StatusOr<std::unique_ptr<RunFile>> Find(const std::string& name,
                                                std::string_view except_id = {}) const;

  // As Find, or else the JSON report at this path.
  absl::StatusOr<std::unique_ptr<RunSource>> Read(const std::string& name,
                                                  std::string_view except_id = {}) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_STORE_STORE_H_
