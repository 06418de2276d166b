#include "client/analysis/gate.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hipvet {
namespace {

int Worse(int a, int b) {
  return a == kExitNonconformant || b == kExitNonconformant ? kExitNonconformant : std::max(a, b);
}

int HostExitCode(const Gate& gate, bool enough_conform, const Standing& standing,
                 v1::Verdict verdict) {
  if (standing.regressed || standing.too_slow) return kExitNonconformant;
  const bool by_share = gate.min_conformant_percent.has_value();
  if (by_share ? !enough_conform : !gate.regressions_only) return ExitCodeOf(verdict);
  if (gate.regressions_only && standing.newly_failing) return kExitNonconformant;
  return standing.newly_unjudged && !by_share ? kExitInconclusive : kExitConformant;
}

bool ComparedAnySpeed(const v1::Report& report) {
  return std::ranges::any_of(report.measurements(), [](const v1::Measurement& measurement) {
    return measurement.has_before() && measurement.better() != v1::Observation::BETTER_UNSPECIFIED;
  });
}

}  // namespace

int ExitCodeOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_CONFORMANT) return kExitConformant;
  return verdict == v1::VERDICT_NONCONFORMANT ? kExitNonconformant : kExitInconclusive;
}

void ApplyGate(const Gate& gate, const std::vector<Standing>& standings, v1::Report& report) {
  const double conformant = report.host_counts().conformant();
  const double percent = standings.empty() ? 0 : 100 * conformant / standings.size();
  const bool enough_conform = conformant > 0 && percent >= gate.min_conformant_percent.value_or(0);

  int code = kExitConformant;
  for (int i = 0; i < report.hosts_size(); ++i) {
    v1::HostSummary& host = *report.mutable_hosts(i);
    host.set_exit_code(HostExitCode(gate, enough_conform, standings[i], host.verdict()));
    code = Worse(code, host.exit_code());
    if (!host.reason().empty()) continue;
    if (standings[i].too_slow) host.set_reason("it slowed by more than --max-slowdown");
    if (standings[i].regressed) host.set_reason("it lost a GPU or a capability since the baseline");
  }

  std::vector<std::string> reasons;
  const auto count = [&](bool Standing::* field, std::string_view what) {
    const auto hosts = std::ranges::count(standings, true, field);
    if (hosts > 0) reasons.push_back(absl::StrCat(hosts, hosts == 1 ? " host " : " hosts ", what));
  };
  count(&Standing::regressed, "regressed");
  count(&Standing::too_slow,
        absl::StrCat("slowed by over ", gate.max_slowdown_percent.value_or(0), "%"));
  if (gate.max_slowdown_percent && !ComparedAnySpeed(report)) {
    code = Worse(code, kExitInconclusive);
    reasons.emplace_back(
        "--max-slowdown found no speed in both runs (--suite standard measures them)");
  }
  if (gate.regressions_only) {
    count(&Standing::newly_failing, "newly failed");
    if (!gate.min_conformant_percent) count(&Standing::newly_unjudged, "could not be compared");
    if (report.diff().compared_hosts() == 0 ||
        std::cmp_equal(report.host_counts().inconclusive(), standings.size())) {
      code = Worse(code, kExitInconclusive);
      reasons.emplace_back("no host has a case that both runs judged");
    }
    if (reasons.empty()) reasons.emplace_back("nothing regressed");
  }
  if (gate.min_conformant_percent) {
    reasons.push_back(absl::StrCat(std::floor(percent * 100) / 100, "% of hosts conform, and ",
                                   *gate.min_conformant_percent, "% must"));
  }
  if (standings.empty()) {
    code = kExitInconclusive;
    reasons = {"the run has no hosts"};
  }
  report.set_exit_code(code);
  report.set_exit_reason(absl::StrJoin(reasons, "; "));
}

}  // namespace hipvet
