#include "common/digest.h"

#include "boost/hash2/sha2.hpp"

namespace hipvet {

// Not OpenSSL's: the worker must load no library that the host's ROCm may need another copy of.
std::string Digest(std::string_view content) {
  boost::hash2::sha2_256 hash;
  hash.update(content.data(), content.size());
  return to_string(hash.result()).substr(0, 32);
}

}  // namespace hipvet
