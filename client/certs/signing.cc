#include "client/certs/signing.h"

#include <openssl/err.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/credentials/certificate.h"
#include "common/credentials/openssl.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

constexpr size_t kMaxCommonName = 64;  // RFC 5280's ub-common-name.
constexpr absl::Duration kClockSkew = absl::Hours(1);

bool AddField(X509* x509, int field, std::string_view value) {
  return X509_NAME_add_entry_by_NID(X509_get_subject_name(x509), field, MBSTRING_UTF8,
                                    reinterpret_cast<const unsigned char*>(value.data()),
                                    static_cast<int>(value.size()), -1, 0) == 1;
}

bool AddExtension(X509* x509, X509* issuer, int kind, const char* value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, x509, nullptr, nullptr, 0);
  const openssl::Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, &context, kind, value));
  return extension && X509_add_ext(x509, extension.get(), -1) == 1;
}

bool AddHostNames(X509* x509, const Subject& host) {
  std::vector<std::string> texts = {host.name};
  texts.insert(texts.end(), host.extra_names.begin(), host.extra_names.end());
  const openssl::Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  for (const std::string& text : texts) {
    const openssl::Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(
        a2i_IPADDRESS(text.c_str()));
    GENERAL_NAME* name =
        a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS, text.c_str(), 0);
    if (name == nullptr) return false;
    sk_GENERAL_NAME_push(names.get(), name);
  }
  return X509_add1_ext_i2d(x509, NID_subject_alt_name, names.get(), 0, X509V3_ADD_DEFAULT) == 1;
}

bool AddRole(X509* x509, X509* issuer, const Subject& subject) {
  const auto add = [&](int kind, const char* value) {
    return AddExtension(x509, issuer, kind, value);
  };
  if (subject.role == Role::kAuthority) {
    return add(NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           add(NID_key_usage, "critical,keyCertSign,cRLSign");
  }
  if (!add(NID_basic_constraints, "critical,CA:FALSE") ||
      !add(NID_key_usage, "critical,digitalSignature") ||
      !add(NID_authority_key_identifier, "keyid:always")) {
    return false;
  }
  if (subject.role == Role::kHost) {
    return add(NID_ext_key_usage, "serverAuth") && AddHostNames(x509, subject);
  }
  return add(NID_ext_key_usage, "clientAuth") &&
         AddField(x509, NID_organizationalUnitName,
                  subject.role == Role::kOperator ? kOperatorUnit : kViewerUnit);
}

bool SetRandomSerial(X509* x509) {
  const openssl::Owned<BIGNUM, BN_free> serial(BN_new());
  return BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(x509)) != nullptr;
}

}  // namespace

absl::StatusOr<KeyPair> Sign(const Subject& subject, absl::Time expiry, const KeyPair* issuer) {
  const openssl::Key key(EVP_EC_gen("P-256"));
  const openssl::Certificate certificate(X509_new());
  X509* const x509 = certificate.get();
  X509* signer = x509;
  std::vector<openssl::Certificate> authority;
  openssl::Key authority_key;
  if (issuer != nullptr) {
    authority = openssl::ReadCertificates(issuer->certificate);
    authority_key = openssl::ReadKey(issuer->key);
    if (authority.empty() || !authority_key ||
        X509_check_private_key(authority[0].get(), authority_key.get()) != 1) {
      return absl::FailedPreconditionError("the CA's certificate or key is damaged");
    }
    signer = authority[0].get();
  }
  const absl::Time start = std::min(absl::Now(), expiry) - kClockSkew;
  const bool made =
      key && X509_set_version(x509, X509_VERSION_3) == 1 && SetRandomSerial(x509) &&
      X509_set_pubkey(x509, key.get()) == 1 &&
      ASN1_TIME_set(X509_getm_notBefore(x509), absl::ToTimeT(start)) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(x509), absl::ToTimeT(expiry)) != nullptr &&
      AddExtension(x509, signer, NID_subject_key_identifier, "hash") &&
      AddRole(x509, signer, subject) &&
      AddField(x509, NID_commonName, std::string_view(subject.name).substr(0, kMaxCommonName)) &&
      X509_set_issuer_name(x509, X509_get_subject_name(signer)) == 1 &&
      X509_sign(x509, issuer != nullptr ? authority_key.get() : key.get(), EVP_sha256()) > 0;
  if (!made) {
    return absl::InternalError(absl::StrCat("cannot make a certificate for ", subject.name, ": ",
                                            ERR_error_string(ERR_get_error(), nullptr)));
  }
  return KeyPair{.certificate = openssl::ToPem(certificate), .key = openssl::ToPem(key)};
}

absl::StatusOr<Subject> SubjectOf(std::string_view certificate) {
  ASSIGN_OR_RETURN(const Certificate parsed, ParseCertificate(certificate));
  const std::vector<std::string>& names = parsed.alternative_names;
  if (parsed.for_hosts && !names.empty()) {
    return Subject{Role::kHost, names[0], {names.begin() + 1, names.end()}};
  }
  const bool is_operator = std::ranges::count(parsed.units, kOperatorUnit) > 0;
  return Subject{is_operator ? Role::kOperator : Role::kViewer, parsed.common_name};
}

bool IsSignedBy(std::string_view certificate, std::string_view authority) {
  const std::vector<openssl::Certificate> leaf = openssl::ReadCertificates(certificate);
  const std::vector<openssl::Certificate> signer = openssl::ReadCertificates(authority);
  return !leaf.empty() && !signer.empty() &&
         X509_verify(leaf[0].get(), X509_get0_pubkey(signer[0].get())) == 1;
}

}  // namespace hipvet
