#include "server/daemon/job/scorecard.h"

#include "absl/strings/str_cat.h"
#include "common/selector.h"
#include "common/verdict.h"

namespace hipvet::daemon {
namespace {

constexpr int kTimeoutsInAScenario = 2;
constexpr int kTimeoutsInAll = 4;
constexpr int kWorkersInAScenario = 16;
constexpr int kWorkersInAll = 64;

}  // namespace

void Losses::Add(std::string_view case_name, v1::Outcome outcome) {
  for (Count* count : {&total_, &by_scenario_[std::string(ScenarioOf(case_name))]}) {
    ++count->workers;
    if (outcome == v1::OUTCOME_TIMEOUT) ++count->timeouts;
  }
}

std::optional<std::string> Losses::GivenUpOn(std::string_view case_name) const {
  const auto found = by_scenario_.find(ScenarioOf(case_name));
  if (found == by_scenario_.end()) return std::nullopt;
  const auto& [scenario, count] = *found;
  if (count.timeouts >= kTimeoutsInAScenario) {
    return absl::StrCat(scenario, " was stopped early, after ", count.timeouts, " timeouts");
  }
  if (count.workers >= kWorkersInAScenario) {
    return absl::StrCat(scenario, " was stopped early, after ", count.workers, " lost workers");
  }
  return std::nullopt;
}

std::optional<std::string> Losses::GivenUp() const {
  if (total_.timeouts >= kTimeoutsInAll) {
    return absl::StrCat("stopped early, after ", total_.timeouts, " timeouts");
  }
  if (total_.workers >= kWorkersInAll) {
    return absl::StrCat("stopped early, after ", total_.workers, " lost workers");
  }
  return std::nullopt;
}

void KeepWorst(v1::Result result, std::optional<v1::Result>& worst) {
  const auto badness = [](const v1::Result& r) {
    return std::pair(VerdictOf(r.outcome()), r.outcome() != v1::OUTCOME_PASS);
  };
  if (!worst || badness(result) > badness(*worst)) worst = std::move(result);
}

}  // namespace hipvet::daemon
