// How a scenario says that something held, failed or cannot be judged. All of it travels as an
// absl::Status, which outcome.h turns into a result.
#ifndef HIPVET_SERVER_HARNESS_CHECKS_H_
#define HIPVET_SERVER_HARNESS_CHECKS_H_

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"  // IWYU pragma: export
#include "server/hip/api.h"        // IWYU pragma: export

// The call must succeed. That alone earns no pass.
#define HIP_TRY(call)                                                                       \
  do {                                                                                      \
    if (const ::hipvet::hipError_t hip_error = (call); hip_error != ::hipvet::hipSuccess) { \
      return ::hipvet::CallFailed(#call, hip_error);                                        \
    }                                                                                       \
  } while (false)

// A check that the call returns this code.
#define HIP_VERIFY(call, expected) RETURN_IF_ERROR(::hipvet::VerifyCode(#call, (call), (expected)))

// A check. The other arguments go to absl::StrCat, to say what went wrong.
#define VERIFY(condition, ...)                                             \
  do {                                                                     \
    ::hipvet::CountCheck();                                                \
    if (!(condition)) return ::hipvet::Failure(absl::StrCat(__VA_ARGS__)); \
  } while (false)

// A check that a number is right. `what` names it.
#define VERIFY_EQ(found, expected, what) \
  RETURN_IF_ERROR(::hipvet::VerifyNumber((found), (expected), (what)))

namespace hipvet {

using Site = std::source_location;

// The runtime broke the scenario's rule.
absl::Status Failure(std::string_view reason, Site site = Site::current());

// The runtime lacks something that the case needs.
absl::Status Unsupported(std::string_view reason);

// The case can reach no judgement.
absl::Status CannotJudge(std::string_view reason);

// A failure, unless the code means that memory ran out or the device was lost.
absl::Status CallFailed(std::string_view call, hipError_t error, Site site = Site::current());

absl::Status VerifyCode(std::string_view call, hipError_t found, hipError_t expected,
                        Site site = Site::current());
absl::Status VerifyNumber(int64_t found, int64_t expected, std::string_view what,
                          Site site = Site::current());

// Such as "hipErrorInvalidValue (1)".
std::string ErrorText(hipError_t error);

// Says where in its sweep this thread is. Failures carry it until the next call.
void SetContext(std::string context);
const std::string& CurrentContext();

template <typename... Parts>
void At(const Parts&... parts) {
  SetContext(absl::StrCat(parts...));
}

// The same status, with `where` added to its context if it is a failure.
absl::Status Within(std::string_view where, const absl::Status& status);

// A case that made no check cannot pass.
void CountCheck();
uint64_t ChecksMade();

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_CHECKS_H_
