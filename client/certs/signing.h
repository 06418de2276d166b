#ifndef HIPVET_CLIENT_CERTS_SIGNING_H_
#define HIPVET_CLIENT_CERTS_SIGNING_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace hipvet {

enum class Role { kAuthority, kHost, kOperator, kViewer };

// Whom a certificate is for.
struct Subject {
  Role role;
  std::string name;
  std::vector<std::string> extra_names;  // A host's other DNS names and addresses.
};

// In PEM.
struct KeyPair {
  std::string certificate;
  std::string key;
};

// A new P-256 key and its certificate, which can serve in the subject's role and no other.
// An authority signs its own, and takes no `issuer`.
absl::StatusOr<KeyPair> Sign(const Subject& subject, absl::Time expiry, const KeyPair* issuer);

// The subject that Sign was given.
absl::StatusOr<Subject> SubjectOf(std::string_view certificate);

bool IsSignedBy(std::string_view certificate, std::string_view authority);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CERTS_SIGNING_H_
