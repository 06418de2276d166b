#ifndef HIPVET_CLIENT_FLEET_LOCAL_DAEMON_H_
#define HIPVET_CLIENT_FLEET_LOCAL_DAEMON_H_

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/inventory/host.h"
#include "common/files/descriptor.h"

namespace hipvet {

// A daemon of our own cannot be unreachable, only slow, as on a machine that is overloaded.
inline constexpr absl::Duration kLocalTimeout = absl::Minutes(1);

// A private hipvetd on a Unix socket. It ends with this object, or with the thread that started it.
class LocalDaemon {
 public:
  // Returns without waiting for it. Compiled kernels are kept in `state_dir`, and nothing else.
  static absl::StatusOr<std::unique_ptr<LocalDaemon>> Start(const std::filesystem::path& state_dir,
                                                            const std::vector<std::string>& flags);
  LocalDaemon(const LocalDaemon&) = delete;
  ~LocalDaemon();

  // Where it listens, once it does. An error has the daemon's own words.
  absl::StatusOr<InventoryHost> WaitUntilReady();

  // Asks it to end, so that it does so while the caller goes on.
  void Stop() const;

 private:
  LocalDaemon() = default;

  std::filesystem::path folder_;
  Descriptor lock_;  // On the folder, so that no other client takes it for a leftover.
  Descriptor notifications_;
  Descriptor lifeline_;  // Reads end of file once the daemon has gone.
  pid_t pid_ = 0;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_LOCAL_DAEMON_H_
