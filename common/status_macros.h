#ifndef HIPVET_COMMON_STATUS_MACROS_H_
#define HIPVET_COMMON_STATUS_MACROS_H_

#include "absl/status/status_macros.h"  // IWYU pragma: export
#include "absl/status/statusor.h"       // IWYU pragma: export

#define RETURN_IF_ERROR ABSL_RETURN_IF_ERROR
#define ASSIGN_OR_RETURN ABSL_ASSIGN_OR_RETURN

#endif  // HIPVET_COMMON_STATUS_MACROS_H_
