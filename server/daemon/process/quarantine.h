#ifndef HIPVET_SERVER_DAEMON_PROCESS_QUARANTINE_H_
#define HIPVET_SERVER_DAEMON_PROCESS_QUARANTINE_H_

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "server/daemon/process/process_group.h"

namespace hipvet::daemon {

// Names this boot of the machine.
std::string BootId();

// Knows which children were killed and did not die, across restarts of the daemon. Thread-safe.
class Quarantine {
 public:
  // What a child is inside of, besides a GPU's PCI address.
  static constexpr std::string_view kAllGpus = "all";  // A worker that has been given none yet.
  static constexpr std::string_view kProbe = "probe";

  struct Stuck {
    pid_t pid;
    std::string place;
  };

  // A child is stuck once it has outlived SIGKILL by `grace`.
  Quarantine(std::filesystem::path file, absl::Duration grace);

  absl::Duration grace() const { return grace_; }

  // Adds to the child's places. Any other replaces kAllGpus.
  void Watch(const std::shared_ptr<ProcessGroup>& group, std::string_view place);

  std::vector<Stuck> List();
  // Whether any child, stuck or at work, is in that place.
  bool Occupied(const std::string& place);

  // Remembers, for the next daemon, the workers that have been killed and are not yet gone.
  void Save();

 private:
  struct Entry {
    pid_t pid = 0;
    std::set<std::string> places;
    std::shared_ptr<ProcessGroup> group;  // Null for a child of an earlier daemon,
    std::string start_time;               // which this tells from a later process with its id,
    Deadline stuck_from;                  // and whose grace ends then.
  };

  void ForgetTheDead();

  const std::filesystem::path file_;
  const absl::Duration grace_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_PROCESS_QUARANTINE_H_
