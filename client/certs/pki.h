#ifndef HIPVET_CLIENT_CERTS_PKI_H_
#define HIPVET_CLIENT_CERTS_PKI_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/certs/signing.h"  // IWYU pragma: export

namespace hipvet {

// A folder of certificates:
//
//   ca.crt          the CAs that are trusted
//   ca/N.crt .key   each CA; the highest number signs
//   operator/  clients/NAME/  hosts/NAME/     each a --tls-dir
class Pki {
 public:
  // Makes the first CA. ALREADY_EXISTS if the folder has one.
  static absl::StatusOr<Pki> Create(const std::filesystem::path& folder);
  static absl::StatusOr<Pki> Open(const std::filesystem::path& folder);

  // The subject's --tls-dir, whether or not it has been issued.
  std::filesystem::path FolderOf(const Subject& subject) const;
  // Every --tls-dir that has been issued.
  std::vector<std::filesystem::path> Issued() const;

  // Returns false, and changes nothing, if the subject already has a key and a certificate that
  // fits. One with another role, or without one of the names, is an error.
  absl::StatusOr<bool> Issue(const Subject& subject, absl::Duration lifetime) const;
  // Replaces a key and its certificate, keeping the role and names and adding a host's
  // `extra_names`.
  absl::Status Renew(const std::filesystem::path& tls_dir, absl::Duration lifetime,
                     const std::vector<std::string>& extra_names = {}) const;

  // Makes a new CA, which signs from now on, and has every ca.crt trust it beside the old ones.
  absl::Status AddAuthority();
  // Has every ca.crt trust only the newest CA. Refused while a certificate is from an older one.
  absl::Status RetireOldAuthorities();

 private:
  explicit Pki(std::filesystem::path folder) : folder_(std::move(folder)) {}

  absl::Status Write(const Subject& subject, absl::Duration lifetime,
                     const std::filesystem::path& tls_dir, bool replace) const;
  absl::Status Trust(std::string authorities);

  std::filesystem::path folder_;
  int generation_ = 0;
  KeyPair signer_;
  std::string trusted_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CERTS_PKI_H_
