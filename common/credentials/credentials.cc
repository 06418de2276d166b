#include "common/credentials/credentials.h"

#include <grpc/credentials.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include <mutex>

#include "absl/strings/str_cat.h"
#include "common/credentials/certificate.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

absl::Status Unfit(const std::filesystem::path& tls_dir, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat((tls_dir / "tls.crt").native(), " ", problem));
}

// gRPC's C++ classes reload only by polling, and drop the old certificate for a bad new one. Its C
// interface asks at each handshake instead.
class ReloadingCredentials final : public HostCredentials {
 public:
  ReloadingCredentials(std::filesystem::path tls_dir, ReloadListener listener)
      : tls_dir_(std::move(tls_dir)), listener_(std::move(listener)) {}

  absl::Status Read() {
    ASSIGN_OR_RETURN(TlsFiles files, TlsFiles::Read(tls_dir_));
    if (files == files_ && version_ > 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Certificate certificate, files.Check(tls_dir_));
    if (!certificate.for_hosts) return Unfit(tls_dir_, "is not a host's certificate");
    files_ = std::move(files);
    expiry_ = certificate.expiry;
    ++version_;
    return absl::OkStatus();
  }

  std::shared_ptr<grpc::ServerCredentials> ForServer(Doorkeeper doorkeeper) override {
    struct Wrapper : grpc::ServerCredentials {
      explicit Wrapper(grpc_server_credentials* wrapped) : ServerCredentials(wrapped) {}
    };
    doorkeeper_ = std::move(doorkeeper);
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY, &Fetch, this));
    grpc_server_credentials_set_auth_metadata_processor(credentials,
                                                        {.process = &Admit, .state = this});
    return std::make_shared<Wrapper>(credentials);
  }

  absl::Time Expiry() override {
    const std::lock_guard lock(mutex_);
    Reload();
    return expiry_;
  }

 private:
  void Reload() {
    const int before = version_;
    const absl::Status status = Read();
    if (version_ != before || (!status.ok() && status != last_status_)) listener_(status);
    last_status_ = status;
  }

  static void Admit(void* state, grpc_auth_context* tls, const grpc_metadata*, size_t,
                    grpc_process_auth_metadata_done_cb done, void* call) {
    grpc_auth_property_iterator properties =
        grpc_auth_context_find_properties_by_name(tls, GRPC_X509_PEM_CERT_PROPERTY_NAME);
    const grpc_auth_property* pem = grpc_auth_property_iterator_next(&properties);
    const absl::Status status = pem == nullptr
                                    ? absl::UnauthenticatedError("no certificate")
                                    : static_cast<ReloadingCredentials*>(state)->doorkeeper_(
                                          {pem->value, pem->value_length});
    done(call, nullptr, 0, nullptr, 0, static_cast<grpc_status_code>(status.code()),
         std::string(status.message()).c_str());
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* user_data, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<ReloadingCredentials*>(user_data);
    const std::lock_guard lock(self.mutex_);
    self.Reload();
    if (self.served_version_ == self.version_) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    self.served_version_ = self.version_;
    const grpc_ssl_pem_key_cert_pair pair{self.files_.key.c_str(), self.files_.chain.c_str()};
    *config = grpc_ssl_server_certificate_config_create(self.files_.authorities.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const std::filesystem::path tls_dir_;
  const ReloadListener listener_;
  Doorkeeper doorkeeper_;
  std::mutex mutex_;
  TlsFiles files_;
  absl::Time expiry_;
  absl::Status last_status_;
  int version_ = 0;
  int served_version_ = 0;
};

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ClientCredentials(
    const std::filesystem::path& tls_dir) {
  ASSIGN_OR_RETURN(const TlsFiles files, TlsFiles::Read(tls_dir));
  ASSIGN_OR_RETURN(const Certificate certificate, files.Check(tls_dir));
  if (!certificate.for_clients) return Unfit(tls_dir, "is not a client's certificate");
  if (certificate.expiry < absl::Now()) {
    return Unfit(tls_dir,
                 absl::FormatTime("expired on %Y-%m-%d; renew it with `hipvet certs renew`",
                                  certificate.expiry, absl::UTCTimeZone()));
  }
  return grpc::SslCredentials({.pem_root_certs = files.authorities,
                               .pem_private_key = files.key,
                               .pem_cert_chain = files.chain});
}

absl::StatusOr<std::unique_ptr<HostCredentials>> HostCredentials::Load(
    const std::filesystem::path& tls_dir, ReloadListener listener) {
  auto credentials = std::make_unique<ReloadingCredentials>(tls_dir, std::move(listener));
  RETURN_IF_ERROR(credentials->Read());
  return credentials;
}

}  // namespace hipvet
