#ifndef HIPVET_COMMON_DIGEST_H_
#define HIPVET_COMMON_DIGEST_H_

#include <string>
#include <string_view>

namespace hipvet {

// 32 hexadecimal digits that name `content`, the same in every process and release. Not for
// security.
std::string Digest(std::string_view content);

}  // namespace hipvet

#endif  // HIPVET_COMMON_DIGEST_H_
