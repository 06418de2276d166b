#ifndef HIPVET_TESTS_SUPPORT_TEST_PKI_H_
#define HIPVET_TESTS_SUPPORT_TEST_PKI_H_

#include <string>

#include "absl/log/check.h"
#include "client/certs/pki.h"
#include "tests/support/temp_dir.h"

namespace hipvet::test {

// A CA in a temporary folder. Each function gives a --tls-dir, issued on first use.
class TestPki {
 public:
  // Valid for localhost, 127.0.0.1 and ::1.
  std::string Host() const { return Issue({Role::kHost, "localhost", {"127.0.0.1", "::1"}}); }
  std::string Operator() const { return Issue({Role::kOperator, "operator"}); }

  // A negative lifetime gives one that has expired.
  std::string Issue(const Subject& subject, absl::Duration lifetime = absl::Hours(24 * 365)) const {
    CHECK_OK(pki_.Issue(subject, lifetime));
    return pki_.FolderOf(subject);
  }

  Pki& pki() { return pki_; }

 private:
  TempDir folder_;
  Pki pki_ = Pki::Create(folder_.path()).value();
};

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_SUPPORT_TEST_PKI_H_
