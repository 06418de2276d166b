#ifndef HIPVET_SERVER_DAEMON_PROCESS_PROCESS_GROUP_H_
#define HIPVET_SERVER_DAEMON_PROCESS_PROCESS_GROUP_H_

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/files/descriptor.h"
#include "server/daemon/process/alarm.h"
#include "server/host/oom_watch.h"

namespace hipvet::daemon {

// A program and the processes that it starts. They all die when it exits, and when the daemon does.
// No method waits for them, since a process inside a wedged driver may never end. Thread-safe.
class ProcessGroup {
 public:
  struct Exit {
    bool clean = false;
    bool out_of_memory = false;  // The kernel killed it for that.
    std::string description;     // Such as `was killed by signal 11 (Segmentation fault)`.
  };

  // The program gets `output` as descriptors 1 and 2, and `socket` as 3.
  static absl::StatusOr<std::shared_ptr<ProcessGroup>> Spawn(const std::filesystem::path& program,
                                                             int output, int socket);

  pid_t pid() const { return pid_; }
  void Kill();

  // When the group was first sent SIGKILL.
  std::optional<Clock::time_point> killed_at() const;
  // How the program ended, once all of the group is gone.
  std::optional<Exit> exit() const;
  // Rings from then on.
  const Alarm& gone() const { return gone_; }

  void KeepUntilGone(std::shared_ptr<const void> resource);

 private:
  void Reap();

  pid_t pid_ = 0;
  Descriptor lifeline_;
  host::OomWatch oom_watch_;
  Alarm gone_;
  mutable std::mutex mutex_;
  std::optional<Clock::time_point> killed_at_;
  std::optional<Exit> exit_;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_PROCESS_PROCESS_GROUP_H_
