#ifndef HIPVET_COMMON_STATUS_MACROS_H_
#define HIPVET_COMMON_STATUS_MACROS_H_

#include "absl/status/status_macros.h"  // IWYU pragma: export
#include "absl/status/statusor.h"       // IWYU pragma: export

// Unlike Abseil's, this is one statement, so it can stand alone under an `if`.
#define RETURN_IF_ERROR(...) HIPVET_RETURN_IF_ERROR(__COUNTER__, __VA_ARGS__)
#define HIPVET_RETURN_IF_ERROR(number, ...) HIPVET_RETURN_IF_ERROR_AS(number, __VA_ARGS__)
#define HIPVET_RETURN_IF_ERROR_AS(number, ...)                                   \
  do {                                                                           \
    if (::absl::Status returned##number = (__VA_ARGS__); !returned##number.ok()) \
      return returned##number;                                                   \
  } while (false)

#define ASSIGN_OR_RETURN(...) ABSL_ASSIGN_OR_RETURN(__VA_ARGS__)

#endif  // HIPVET_COMMON_STATUS_MACROS_H_
