#ifndef HIPVET_SERVER_DAEMON_API_UNIX_SOCKET_H_
#define HIPVET_SERVER_DAEMON_API_UNIX_SOCKET_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "common/files/descriptor.h"
#include "server/daemon/process/alarm.h"

namespace hipvet::daemon {

// A listening Unix socket. gRPC's own would replace another daemon's socket, has its mode only
// from the umask, and does not tell who is calling.
class UnixSocket {
 public:
  // Only the daemon's user can connect, and the members of `group` if one is named.
  static absl::StatusOr<std::unique_ptr<UnixSocket>> Listen(const std::filesystem::path& path,
                                                            const std::string& group);
  ~UnixSocket();

  // Hands each connection to `serve`, on one other thread, until it is destroyed.
  void Accept(std::function<void(Descriptor, const std::string& user)> serve);

 private:
  std::filesystem::path path_;  // Empty until it is ours to remove.
  Descriptor socket_;
  Alarm stop_;
  std::jthread thread_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_API_UNIX_SOCKET_H_
