#include "server/daemon/api/requests.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/catalog.h"
#include "common/plan.h"
#include "common/selector.h"
#include "common/status_macros.h"
#include "server/daemon/job/ledger.h"

namespace hipvet::daemon {
namespace {

absl::Status AtMost(uint64_t value, uint64_t limit, std::string_view what) {
  if (value <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(what, " is ", value, ", and the limit is ", limit));
}

// Letters and digits, and after the first of them also `marks`.
absl::Status CheckWord(std::string_view word, std::string_view marks, std::string_view what) {
  const auto allowed = [&](char c) {
    return absl::ascii_isalnum(c) || marks.find(c) != std::string_view::npos;
  };
  if (!word.empty() && word.size() <= 128 && absl::ascii_isalnum(word[0]) &&
      std::ranges::all_of(word, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(what, " must be 1 to 128 letters, digits and '",
                                                 marks, "', and begin with a letter or digit"));
}

absl::Status CheckDuration(const google::protobuf::Duration& duration, std::string_view what) {
  constexpr int64_t kThirtyDays = 30 * 24 * 3600;
  if (duration.seconds() >= 0 && duration.seconds() <= kThirtyDays && duration.nanos() >= 0 &&
      duration.nanos() < 1'000'000'000) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(what, " must be between zero and 30 days"));
}

bool HasUnknownFields(const google::protobuf::Message& message) {
  return !message.GetReflection()->GetUnknownFields(message).empty();
}

}  // namespace

absl::StatusOr<v1::ListCasesResponse> ResolveCases(const v1::Selection& selection) {
  RETURN_IF_ERROR(AtMost(selection.selectors_size() + selection.excludes_size(), 1000,
                         "the number of selectors"));
  for (const auto* texts : {&selection.selectors(), &selection.excludes()}) {
    for (const std::string& text : *texts) {
      RETURN_IF_ERROR(AtMost(text.size(), 512, "a selector's length"));
    }
  }
  v1::ListCasesResponse response;
  ASSIGN_OR_RETURN(*response.mutable_plan(), ResolvePlan(BuiltInCatalog(), selection));
  std::set<std::string_view> wanted;
  for (const v1::Case& c : response.plan().cases()) wanted.insert(ScenarioOf(c.name()));
  for (const v1::Scenario& scenario : BuiltInCatalog().scenarios()) {
    if (wanted.contains(scenario.name())) *response.add_scenarios() = scenario;
  }
  return response;
}

absl::StatusOr<v1::ListCasesResponse> ResolveJob(const v1::CreateJobRequest& request) {
  const v1::JobSpec& spec = request.spec();
  RETURN_IF_ERROR(CheckWord(request.job_id(), "._-", "a job's id"));
  // To ignore an option would be to run another job than the one that was asked for.
  if (HasUnknownFields(spec) || HasUnknownFields(spec.selection()) ||
      !v1::WhenBusy_IsValid(spec.when_busy())) {
    return absl::InvalidArgumentError("the job has an option that needs a newer hipvetd");
  }
  RETURN_IF_ERROR(AtMost(spec.devices_size(), 128, "the number of devices"));
  for (const std::string& device : spec.devices()) {
    RETURN_IF_ERROR(CheckWord(device, ".:-", "a device"));
  }
  RETURN_IF_ERROR(AtMost(spec.label().size(), 256, "the label's length"));
  RETURN_IF_ERROR(AtMost(spec.repeat(), 10'000, "repeat"));
  RETURN_IF_ERROR(CheckDuration(spec.timeout(), "the timeout"));
  RETURN_IF_ERROR(CheckDuration(spec.duration(), "the duration"));
  ASSIGN_OR_RETURN(v1::ListCasesResponse cases, ResolveCases(spec.selection()));
  RETURN_IF_ERROR(AtMost(uint64_t{Attempts(spec)} * cases.plan().cases_size(), 2'000'000,
                         "repeat times the number of cases"));
  return cases;
}

}  // namespace hipvet::daemon
