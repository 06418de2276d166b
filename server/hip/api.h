// The one table through which the worker reaches a runtime.
#ifndef HIPVET_SERVER_HIP_API_H_
#define HIPVET_SERVER_HIP_API_H_

#include "server/hip/abi.h"  // IWYU pragma: export

namespace hipvet {

// NOLINTBEGIN(bugprone-macro-parentheses)
struct HipApi {
#define HIPVET_ENTRY(result, name, parameters) result(*name) parameters = nullptr;
  HIPVET_RUNTIME_FUNCTIONS(HIPVET_ENTRY)
#undef HIPVET_ENTRY
};

// The loader fills it, and a fault may then replace entries.
inline constinit HipApi hip_api;

// So that a scenario writes hipMemcpy(...), as any HIP program does.
#define HIPVET_ALIAS(result, name, parameters) inline constexpr auto& name = hip_api.name;
HIPVET_RUNTIME_FUNCTIONS(HIPVET_ALIAS)  // NOLINT(readability-identifier-naming)
#undef HIPVET_ALIAS
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_API_H_
