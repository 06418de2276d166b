#ifndef HIPVET_COMMON_CREDENTIALS_OPENSSL_H_
#define HIPVET_COMMON_CREDENTIALS_OPENSSL_H_

#include <openssl/x509v3.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hipvet::openssl {

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};
template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

// Empty if there is none, or if one is damaged.
std::vector<Certificate> ReadCertificates(std::string_view pem);
// Null if there is none, or if it needs a passphrase.
Key ReadKey(std::string_view pem);

std::string ToPem(const Certificate& certificate);
std::string ToPem(const Key& key);

}  // namespace hipvet::openssl

#endif  // HIPVET_COMMON_CREDENTIALS_OPENSSL_H_
