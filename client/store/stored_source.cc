#include "client/store/stored_source.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/analysis/finding.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

class StoredSource final : public RunSource {
 public:
  explicit StoredSource(std::unique_ptr<RunFile> file)
      : file_(std::move(file)), positions_(file_->DistinctHosts()) {
    for (size_t position = 0; const v1::StoredHost& host : file_->hosts()) {
      if (names_.size() < positions_.size() && positions_[names_.size()] == position) {
        names_.push_back(host.name());
      } else {
        other_names_[host.identity()].push_back(host.name());
      }
      ++position;
    }
  }

  const v1::Run& run() const override { return file_->run(); }
  const std::vector<v1::RunPlan>& plans() const override { return file_->plans(); }
  const std::vector<std::string>& hosts() const override { return names_; }

  absl::Status ReadHost(size_t index, v1::HostRecord& record) override {
    RETURN_IF_ERROR(file_->Load(positions_[index], record));
    const v1::StoredHost& host = file_->hosts()[positions_[index]];
    if (host.verdict() == v1::VERDICT_UNSPECIFIED) {
      *record.add_findings() = MakeFinding(
          "unfinished", absl::StrCat("its results have not been collected: run `hipvet attach ",
                                     run().id(), "`"));
    }
    if (const auto others = other_names_.find(host.identity()); others != other_names_.end()) {
      *record.add_findings() =
          MakeFinding("other_names",
                      absl::StrCat("counted once, although the inventory also has it as ",
                                   absl::StrJoin(others->second, ", ")),
                      v1::VERDICT_CONFORMANT);
    }
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<RunFile> file_;
  std::vector<size_t> positions_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, std::vector<std::string>> other_names_;  // By identity.
};

}  // namespace

std::unique_ptr<RunSource> AsSource(std::unique_ptr<RunFile> file) {
  return std::make_unique<StoredSource>(std::move(file));
}

}  // namespace hipvet
