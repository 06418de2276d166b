#include "server/harness/outcome.h"

#include "absl/strings/cord.h"
#include "absl/strings/strip.h"

namespace hipvet {
namespace {

constexpr std::string_view kPayload = "type.googleapis.com/hipvet.v1.Result";

}  // namespace

v1::Evidence EvidenceAt(Site site) {
  v1::Evidence evidence;
  evidence.set_site(absl::StrCat(absl::StripPrefix(site.file_name(), "./"), ":", site.line()));
  evidence.set_context(CurrentContext());
  return evidence;
}

absl::Status StatusOf(v1::Outcome outcome, std::string_view reason, const v1::Evidence& evidence) {
  if (outcome == v1::OUTCOME_PASS) return absl::OkStatus();
  v1::Result result;
  result.set_outcome(outcome);
  if (evidence.ByteSizeLong() > 0) *result.mutable_evidence() = evidence;
  absl::Status status = absl::AbortedError(reason);
  status.SetPayload(kPayload, result.SerializeAsCord());
  return status;
}

v1::Result ResultOf(const absl::Status& status) {
  v1::Result result;
  const std::optional<absl::Cord> payload = status.GetPayload(kPayload);
  if (!payload || !result.ParseFromString(*payload)) {
    result.set_outcome(status.ok() ? v1::OUTCOME_PASS : v1::OUTCOME_ERROR);
  }
  result.set_reason(status.message());
  return result;
}

}  // namespace hipvet
