#include "server/harness/checks.h"

#include <atomic>

#include "server/harness/outcome.h"

namespace hipvet {
namespace {

std::atomic<uint64_t> checks_made = 0;
thread_local std::string current_context;

// CUDA's, for a GPU that is in exclusive use. HIP has no code of this number.
constexpr int kDevicesUnavailable = 46;

v1::Outcome OutcomeOfCode(hipError_t error) {
  if (error == hipErrorOutOfMemory || static_cast<int>(error) == kDevicesUnavailable) {
    return v1::OUTCOME_ERROR;
  }
  const bool lost = error == hipErrorECCNotCorrectable || error == hipErrorIllegalAddress ||
                    error == hipErrorLaunchFailure;
  return lost ? v1::OUTCOME_CRASH : v1::OUTCOME_FAIL;
}

absl::Status WrongCode(std::string_view call, hipError_t error, std::string_view comment,
                       Site site) {
  v1::Evidence evidence = EvidenceAt(site);
  evidence.set_call(call);
  evidence.set_hip_error(ErrorText(error));
  return StatusOf(
      OutcomeOfCode(error),
      absl::StrCat(call.substr(0, call.find('(')), " returned ", ErrorText(error), comment),
      evidence);
}

}  // namespace

absl::Status Failure(std::string_view reason, Site site) {
  return StatusOf(v1::OUTCOME_FAIL, reason, EvidenceAt(site));
}

absl::Status Unsupported(std::string_view reason) {
  return StatusOf(v1::OUTCOME_UNSUPPORTED, reason, {});
}
absl::Status CannotJudge(std::string_view reason) {
  return StatusOf(v1::OUTCOME_ERROR, reason, {});
}

absl::Status CallFailed(std::string_view call, hipError_t error, Site site) {
  return WrongCode(call, error, "", site);
}

absl::Status VerifyCode(std::string_view call, hipError_t found, hipError_t expected, Site site) {
  CountCheck();
  if (found == expected) return absl::OkStatus();
  return WrongCode(call, found, absl::StrCat(" instead of ", ErrorText(expected)), site);
}

absl::Status VerifyNumber(int64_t found, int64_t expected, std::string_view what, Site site) {
  CountCheck();
  if (found == expected) return absl::OkStatus();
  return Failure(absl::StrCat(what, " is ", found, " instead of ", expected), site);
}

std::string ErrorText(hipError_t error) {
  return absl::StrCat(absl::NullSafeStringView(hipGetErrorName(error)), " (", error, ")");
}

void SetContext(std::string context) { current_context = std::move(context); }
const std::string& CurrentContext() { return current_context; }

absl::Status Within(std::string_view where, const absl::Status& status) {
  if (status.ok()) return status;
  v1::Result result = ResultOf(status);
  if (!result.has_evidence()) return status;
  std::string& context = *result.mutable_evidence()->mutable_context();
  absl::StrAppend(&context, context.empty() ? "" : " ", where);
  return StatusOf(result.outcome(), result.reason(), result.evidence());
}

void CountCheck() { checks_made.fetch_add(1, std::memory_order_relaxed); }
uint64_t ChecksMade() { return checks_made; }

}  // namespace hipvet
