#ifndef HIPVET_COMMON_CREDENTIALS_CERTIFICATE_H_
#define HIPVET_COMMON_CREDENTIALS_CERTIFICATE_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace hipvet {

// The organizational units that give a client's certificate its role.
inline constexpr std::string_view kOperatorUnit = "hipvet-operator";
inline constexpr std::string_view kViewerUnit = "hipvet-viewer";

// What hipvet reads in a certificate.
struct Certificate {
  std::string common_name;
  std::vector<std::string> alternative_names;  // DNS names, addresses, URIs and mailboxes.
  std::vector<std::string> units;
  bool for_hosts = false;
  bool for_clients = false;
  absl::Time expiry;
};

// The first certificate in `pem`.
absl::StatusOr<Certificate> ParseCertificate(std::string_view pem);

// The contents of a --tls-dir.
struct TlsFiles {
  std::string authorities;  // ca.crt
  std::string chain;        // tls.crt
  std::string key;          // tls.key

  // Does not look into them.
  static absl::StatusOr<TlsFiles> Read(const std::filesystem::path& tls_dir);

  // The certificate, if all three files parse and the key is the certificate's own.
  absl::StatusOr<Certificate> Check(const std::filesystem::path& tls_dir) const;

  bool operator==(const TlsFiles&) const = default;
};

// When the certificate in `tls_dir` expires.
absl::StatusOr<absl::Time> CertificateExpiry(const std::filesystem::path& tls_dir);

}  // namespace hipvet

#endif  // HIPVET_COMMON_CREDENTIALS_CERTIFICATE_H_
