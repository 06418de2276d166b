#ifndef HIPVET_CLIENT_ANALYSIS_HOST_READER_H_
#define HIPVET_CLIENT_ANALYSIS_HOST_READER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "client/analysis/run_source.h"
#include "google/protobuf/arena.h"

namespace hipvet {

// Reads one host after another into the same memory.
class HostReader {
 public:
  explicit HostReader(RunSource& source) : source_(source) {}

  // The record lasts until the next call.
  absl::StatusOr<const v1::HostRecord*> Read(size_t index) {
    arena_.Reset();
    auto* record = google::protobuf::Arena::Create<v1::HostRecord>(&arena_);
    if (absl::Status status = source_.ReadHost(index, *record); !status.ok()) return status;
    if (record->name().empty()) record->set_name(source_.hosts()[index]);
    return record;
  }

 private:
  RunSource& source_;
  std::vector<char> block_ = std::vector<char>(1 << 20);
  google::protobuf::Arena arena_{block_.data(), block_.size()};
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_HOST_READER_H_
