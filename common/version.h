#ifndef HIPVET_COMMON_VERSION_H_
#define HIPVET_COMMON_VERSION_H_

#include <string_view>

namespace hipvet {

inline constexpr std::string_view kVersion = "0.1.0";

}  // namespace hipvet

#endif  // HIPVET_COMMON_VERSION_H_
