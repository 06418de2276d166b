#include "common/credentials/openssl.h"

#include <openssl/err.h>
#include <openssl/pem.h>

namespace hipvet::openssl {
namespace {

using Bio = Owned<BIO, BIO_free>;

// gRPC's threads outlive main, so OpenSSL must not tear itself down at exit. gRPC asks for that
// too, but only the very first use of OpenSSL counts.
[[maybe_unused]] const int kNoTearDown = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

Bio Reader(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string Written(const Bio& memory) {
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &data);
  return {data, size};
}

}  // namespace

std::vector<Certificate> ReadCertificates(std::string_view pem) {
  const Bio reader = Reader(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) certificates.clear();
  ERR_clear_error();  // gRPC reads this thread's error queue.
  return certificates;
}

Key ReadKey(std::string_view pem) {
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Key key(PEM_read_bio_PrivateKey(Reader(pem).get(), nullptr, no_passphrase, nullptr));
  ERR_clear_error();
  return key;
}

std::string ToPem(const Certificate& certificate) {
  const Bio memory(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(memory.get(), certificate.get());
  return Written(memory);
}

std::string ToPem(const Key& key) {
  const Bio memory(BIO_new(BIO_s_mem()));
  PEM_write_bio_PrivateKey(memory.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return Written(memory);
}

}  // namespace hipvet::openssl
