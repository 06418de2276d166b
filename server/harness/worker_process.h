#ifndef HIPVET_SERVER_HARNESS_WORKER_PROCESS_H_
#define HIPVET_SERVER_HARNESS_WORKER_PROCESS_H_

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/harness/channel.h"

namespace hipvet {

// A hipvet-worker that this process started. HIP is unusable after fork, so this is how a scenario
// gets a second process. It is killed if it still runs when this goes.
class WorkerProcess {
 public:
  // It inherits this process's environment, with `variables` added.
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Spawn(
      const std::filesystem::path& program, const std::map<std::string, std::string>& variables);

  ~WorkerProcess();

  Channel& channel() { return channel_; }

  // Asks it to exit, and returns its wait status.
  int Finish();

 private:
  WorkerProcess(pid_t pid, int descriptor) : pid_(pid), channel_(descriptor) {}

  pid_t pid_;  // Zero once reaped.
  Channel channel_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_WORKER_PROCESS_H_
