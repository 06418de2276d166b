#ifndef HIPVET_SERVER_DAEMON_API_SERVER_H_
#define HIPVET_SERVER_DAEMON_API_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/daemon/api/backend.h"

namespace hipvet::daemon {

// Serves the API, health and reflection until it is destroyed.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Backend& backend);
  virtual ~Server() = default;

  // Where it listens, with the port that it got: TCP first.
  virtual std::vector<std::string> addresses() const = 0;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_API_SERVER_H_
