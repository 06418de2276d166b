#ifndef HIPVET_COMMON_CREDENTIALS_CREDENTIALS_H_
#define HIPVET_COMMON_CREDENTIALS_CREDENTIALS_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace hipvet {

// Mutual TLS for a client. Make one and give it to every channel: they then share one TLS context.
// A certificate that has expired or is a host's is an error here, rather than at every host.
absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ClientCredentials(
    const std::filesystem::path& tls_dir);

// Mutual TLS for a host. The folder is read again for each new connection, and files that do not
// fit together, as in the middle of a renewal, leave the earlier ones in use.
class HostCredentials {
 public:
  // Hears whether each change to the files was taken up.
  using ReloadListener = std::function<void(const absl::Status&)>;

  static absl::StatusOr<std::unique_ptr<HostCredentials>> Load(const std::filesystem::path& tls_dir,
                                                               ReloadListener listener);
  virtual ~HostCredentials() = default;

  // Is given a client's certificate, which TLS has verified, before each of its calls.
  using Doorkeeper = std::function<absl::Status(std::string_view certificate)>;

  // For one listening port of a server, which this object must outlive.
  virtual std::shared_ptr<grpc::ServerCredentials> ForServer(Doorkeeper doorkeeper) = 0;

  // When the certificate that a new connection would get expires.
  virtual absl::Time Expiry() = 0;
};

}  // namespace hipvet

#endif  // HIPVET_COMMON_CREDENTIALS_CREDENTIALS_H_
