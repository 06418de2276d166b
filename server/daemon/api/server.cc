#include "server/daemon/api/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <atomic>
#include <map>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/daemon/api/requests.h"
#include "server/daemon/api/service.h"
#include "server/daemon/api/unix_socket.h"
#include "server/daemon/log.h"

namespace hipvet::daemon {
namespace {

constexpr int kMaxConnections = 512;  // Half of the usual limit on descriptors.
constexpr int kMaxThreads = Access::kMaxWatches + 128;
// For watchers to be sent the ends of the jobs that a shutdown interrupted.
constexpr std::chrono::milliseconds kFarewell{250};

void SetLimits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
  builder.AddChannelArgument(GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS, kMaxConnections);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, Access::kMaxWatches);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 30'000);
  // A client must come back for a handshake now and then, which is when a retired CA is noticed.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 600'000);
  // A client that vanished must not keep its watch for hours.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  // Or a second daemon would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

// gRPC cannot tell a handler which connection of a Unix socket a call came on, so each local user
// gets a server, as do all of the callers over TCP.
class Servers final : public Server {
 public:
  explicit Servers(const Backend& backend) : backend_(backend), access_(backend.settings) {}

  ~Servers() override {
    unix_socket_.reset();
    const auto deadline = std::chrono::system_clock::now() + kFarewell;
    for (const auto& [user, one] : servers_) one.server->Shutdown(deadline);
  }

  absl::Status Listen() {
    const Settings& settings = backend_.settings;
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    if (!settings.tcp_address.empty() && ServerFor(std::nullopt) == nullptr) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ", settings.tcp_address,
                                                 ": is it in use, or not this host's address?"));
    }
    if (settings.unix_socket.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(unix_socket_, UnixSocket::Listen(settings.unix_socket, settings.socket_group));
    unix_socket_->Accept([this](Descriptor connection, const std::string& user) {
      grpc::Server* server = ServerFor(user);
      if (server != nullptr) grpc::AddInsecureChannelFromFd(server, connection.Release());
    });
    return absl::OkStatus();
  }

  std::vector<std::string> addresses() const override {
    const std::string& tcp = backend_.settings.tcp_address;
    std::vector<std::string> all;
    if (!tcp.empty()) all.push_back(absl::StrCat(tcp.substr(0, tcp.rfind(':')), ":", port_));
    if (unix_socket_) all.push_back("unix:" + backend_.settings.unix_socket.native());
    return all;
  }

 private:
  struct One {
    std::unique_ptr<grpc::Service> service;
    std::unique_ptr<grpc::Server> server;
  };

  // Keeps a client that the CA knows but hipvetd does not from every service, gRPC's own included.
  absl::Status Admit(std::string_view certificate) {
    absl::Status status = access_.Identify(certificate).status();
    // At most a line a second, or a stranger could fill the disk.
    const int64_t second = absl::ToUnixSeconds(absl::Now());
    if (!status.ok() && last_denial_.exchange(second) != second) {
      Log(Level::kWarning, "denied", {{"message", status.message()}});
    }
    return status;
  }

  // Null if it cannot be started.
  grpc::Server* ServerFor(const std::optional<std::string>& local_user) {
    if (const auto found = servers_.find(local_user); found != servers_.end()) {
      return found->second.server.get();
    }
    One one{.service = MakeService(backend_, access_, local_user)};
    grpc::ServerBuilder builder;
    SetLimits(builder);
    builder.RegisterService(one.service.get());
    if (!local_user) {
      const auto tls = backend_.credentials->ForServer(
          [this](std::string_view certificate) { return Admit(certificate); });
      builder.AddListeningPort(backend_.settings.tcp_address, tls, &port_);
    }
    one.server = builder.BuildAndStart();
    if (!one.server) return nullptr;
    one.server->GetHealthCheckService()->SetServingStatus("hipvet.v1.HipvetService", true);
    return servers_.emplace(local_user, std::move(one)).first->second.server.get();
  }

  const Backend backend_;
  Access access_;
  std::atomic<int64_t> last_denial_ = 0;
  int port_ = 0;
  std::map<std::optional<std::string>, One> servers_;
  std::unique_ptr<UnixSocket> unix_socket_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Backend& backend) {
  auto server = std::make_unique<Servers>(backend);
  RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace hipvet::daemon
