#include "server/daemon/api/access.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/credentials/certificate.h"
#include "common/status_macros.h"

namespace hipvet::daemon {
namespace {

constexpr size_t kMaxKnown = 256;
constexpr size_t kMaxWatchesOfACaller = Access::kMaxWatches / 2;
constexpr absl::Duration kBurst = absl::Seconds(5);

absl::StatusOr<Caller> Authorize(const Settings& settings, const Certificate& certificate) {
  std::vector<std::string> names = certificate.alternative_names;
  if (!certificate.common_name.empty()) names.insert(names.begin(), certificate.common_name);
  if (names.empty()) return absl::PermissionDeniedError("the client's certificate has no name");
  const auto has_unit = [&](std::string_view unit) {
    return std::ranges::count(certificate.units, unit) > 0;
  };
  const bool only_views = has_unit(kViewerUnit);
  const std::string shown = absl::CHexEscape(names[0]);

  if (settings.operators.empty() && settings.viewers.empty()) {
    if (only_views || has_unit(kOperatorUnit)) return Caller{names[0], !only_views};
    return absl::PermissionDeniedError(absl::StrCat(
        "the certificate of '", shown,
        "' has no hipvet role; allow it with hipvetd's --allow-operator or --allow-viewer"));
  }
  if (const auto name = std::ranges::find_first_of(names, settings.operators);
      name != names.end()) {
    return Caller{*name, !only_views};
  }
  if (const auto name = std::ranges::find_first_of(names, settings.viewers); name != names.end()) {
    return Caller{*name, false};
  }
  return absl::PermissionDeniedError(absl::StrCat("'", shown, "' is not on hipvetd's allow-list"));
}

}  // namespace

absl::StatusOr<Caller> Access::Identify(std::string_view certificate) {
  const std::lock_guard lock(mutex_);
  auto known = known_.find(certificate);
  if (known == known_.end()) {
    ASSIGN_OR_RETURN(const Certificate parsed, ParseCertificate(certificate));
    ASSIGN_OR_RETURN(Caller caller, Authorize(settings_, parsed));
    if (known_.size() == kMaxKnown) known_.clear();
    known = known_.emplace(certificate, Known{std::move(caller), parsed.expiry}).first;
  }
  if (known->second.expiry < absl::Now()) {
    return absl::UnauthenticatedError("the client's certificate has expired");
  }
  return known->second.caller;
}

// Each request costs its share of a second, and a caller may run a burst ahead of the clock.
absl::Status Access::Admit(const Caller& caller) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::erase_if(paid_until_, [&](const auto& entry) { return entry.second < now; });
  Deadline& paid_until = paid_until_.try_emplace(caller.name, now).first->second;
  if (paid_until > After(kBurst)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "too many requests: the limit is ", settings_.max_request_rate, " a second for a client"));
  }
  paid_until += absl::ToChronoNanoseconds(absl::Seconds(1) / settings_.max_request_rate);
  return absl::OkStatus();
}

absl::Status Access::BeginWatch(const Caller& caller) {
  const std::lock_guard lock(mutex_);
  if (watchers_.size() >= kMaxWatches || watchers_.count(caller.name) >= kMaxWatchesOfACaller) {
    return absl::ResourceExhaustedError(absl::StrCat("too many watches: the limit is ", kMaxWatches,
                                                     ", and ", kMaxWatchesOfACaller,
                                                     " for a client"));
  }
  watchers_.insert(caller.name);
  return absl::OkStatus();
}

void Access::EndWatch(const Caller& caller) {
  const std::lock_guard lock(mutex_);
  watchers_.erase(watchers_.find(caller.name));
}

}  // namespace hipvet::daemon
