#ifndef HIPVET_SERVER_DAEMON_API_SERVICE_H_
#define HIPVET_SERVER_DAEMON_API_SERVICE_H_

#include <memory>
#include <optional>
#include <string>

#include "server/daemon/api/access.h"
#include "server/daemon/api/backend.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace hipvet::daemon {

// hipvet.v1.HipvetService, for callers with certificates; or, given `local_user`, for that user.
std::unique_ptr<grpc::Service> MakeService(const Backend& backend, Access& access,
                                           std::optional<std::string> local_user);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_API_SERVICE_H_
