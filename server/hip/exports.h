// For libraries that implement the ABI: defining a function with the wrong signature fails to
// compile, and only these symbols are visible.
#ifndef HIPVET_SERVER_HIP_EXPORTS_H_
#define HIPVET_SERVER_HIP_EXPORTS_H_

#include "server/hip/abi.h"  // IWYU pragma: export

namespace hipvet {

#define HIPVET_EXPORT(result, name, parameters) \
  extern "C" __attribute__((visibility("default"))) result name parameters;
HIPVET_RUNTIME_FUNCTIONS(HIPVET_EXPORT)
#undef HIPVET_EXPORT

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_EXPORTS_H_
