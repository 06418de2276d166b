#include "common/credentials/certificate.h"

#include <arpa/inet.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "common/credentials/openssl.h"
#include "common/files/files.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;

std::string Text(const ASN1_STRING* string) {
  unsigned char* utf8 = nullptr;
  const int size = ASN1_STRING_to_UTF8(&utf8, string);
  std::string text = size > 0 ? std::string(utf8, utf8 + size) : "";
  OPENSSL_free(utf8);
  return text;
}

std::vector<std::string> SubjectFields(const X509* x509, int field) {
  const X509_NAME* subject = X509_get_subject_name(x509);
  std::vector<std::string> values;
  for (int i = X509_NAME_get_index_by_NID(subject, field, -1); i >= 0;
       i = X509_NAME_get_index_by_NID(subject, field, i)) {
    values.push_back(Text(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, i))));
  }
  return values;
}

std::vector<std::string> AlternativeNames(const X509* x509) {
  const openssl::Owned<GENERAL_NAMES, GENERAL_NAMES_free> all(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(x509, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(all.get(), i);
    if (name->type == GEN_DNS || name->type == GEN_URI || name->type == GEN_EMAIL) {
      names.push_back(Text(name->d.ia5));
    } else if (name->type == GEN_IPADD && (name->d.ip->length == 4 || name->d.ip->length == 16)) {
      std::array<char, INET6_ADDRSTRLEN> text{};
      names.emplace_back(inet_ntop(name->d.ip->length == 4 ? AF_INET : AF_INET6, name->d.ip->data,
                                   text.data(), text.size()));
    }
  }
  return names;
}

Certificate Describe(X509* x509) {
  const std::vector<std::string> common_names = SubjectFields(x509, NID_commonName);
  std::tm expiry{};
  ASN1_TIME_to_tm(X509_get0_notAfter(x509), &expiry);
  return {.common_name = common_names.empty() ? "" : common_names.back(),
          .alternative_names = AlternativeNames(x509),
          .units = SubjectFields(x509, NID_organizationalUnitName),
          .for_hosts = X509_check_purpose(x509, X509_PURPOSE_SSL_SERVER, 0) == 1,
          .for_clients = X509_check_purpose(x509, X509_PURPOSE_SSL_CLIENT, 0) == 1,
          .expiry = absl::FromTM(expiry, absl::UTCTimeZone())};
}

}  // namespace

absl::StatusOr<Certificate> ParseCertificate(std::string_view pem) {
  const std::vector<openssl::Certificate> chain = openssl::ReadCertificates(pem);
  if (chain.empty()) return absl::InvalidArgumentError("not a PEM certificate");
  return Describe(chain[0].get());
}

absl::StatusOr<TlsFiles> TlsFiles::Read(const std::filesystem::path& tls_dir) {
  TlsFiles files;
  ASSIGN_OR_RETURN(files.authorities, ReadFile(tls_dir / "ca.crt", kMaxFileBytes));
  ASSIGN_OR_RETURN(files.chain, ReadFile(tls_dir / "tls.crt", kMaxFileBytes));
  ASSIGN_OR_RETURN(files.key, ReadFile(tls_dir / "tls.key", kMaxFileBytes));
  return files;
}

absl::StatusOr<Certificate> TlsFiles::Check(const std::filesystem::path& tls_dir) const {
  const auto bad = [&](std::string_view file, std::string_view problem) {
    return absl::InvalidArgumentError(absl::StrCat((tls_dir / file).native(), " ", problem));
  };
  if (openssl::ReadCertificates(authorities).empty()) {
    return bad("ca.crt", "is not a list of PEM certificates");
  }
  const std::vector<openssl::Certificate> certificates = openssl::ReadCertificates(chain);
  if (certificates.empty()) return bad("tls.crt", "is not a PEM certificate");
  const openssl::Key private_key = openssl::ReadKey(key);
  if (!private_key) return bad("tls.key", "is not a PEM private key without a passphrase");
  if (EVP_PKEY_eq(X509_get0_pubkey(certificates[0].get()), private_key.get()) != 1) {
    return bad("tls.key", "is not the key of tls.crt");
  }
  return Describe(certificates[0].get());
}

absl::StatusOr<absl::Time> CertificateExpiry(const std::filesystem::path& tls_dir) {
  ASSIGN_OR_RETURN(const TlsFiles files, TlsFiles::Read(tls_dir));
  ASSIGN_OR_RETURN(const Certificate certificate, files.Check(tls_dir));
  return certificate.expiry;
}

}  // namespace hipvet
