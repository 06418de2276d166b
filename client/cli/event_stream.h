#ifndef HIPVET_CLIENT_CLI_EVENT_STREAM_H_
#define HIPVET_CLIENT_CLI_EVENT_STREAM_H_

#include <fstream>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/fleet/observer.h"
#include "client/store/run_file.h"

namespace hipvet {

// Writes `--events`: a v1::StreamLine as JSON on each line.
class EventStream final : public Observer {
 public:
  // Null for an empty path; "-" is standard output. A file keeps its contents until Begin().
  static absl::StatusOr<std::unique_ptr<EventStream>> Open(const std::string& path);

  void Begin(const RunFile& file);
  void OnEvent(size_t position, const v1::Plan& plan, const v1::Event& event) override;
  void OnSettled(size_t position, const v1::HostRecord& record, v1::Verdict verdict) override;
  void OnTick() override { out().flush(); }
  // An error if any line could not be written.
  absl::Status End(v1::Verdict verdict, int exit_code);

 private:
  explicit EventStream(std::string path) : path_(std::move(path)) {}

  std::ostream& out();
  void Write(v1::StreamLine& line);

  std::string path_;
  std::ofstream stream_;
  std::string run_id_;
  const RunFile* file_ = nullptr;  // Until End().
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_EVENT_STREAM_H_
