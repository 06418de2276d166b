#include "client/analysis/case_table.h"

#include <algorithm>

namespace hipvet {

void CaseTable::Add(const v1::RunPlan& plan) {
  const auto [entry, is_new] = plans_.try_emplace(plan.plan().hash(), Plan{&plan.plan()});
  if (!is_new) return;
  absl::flat_hash_map<std::string_view, const v1::Scenario*> scenarios;
  for (const v1::Scenario& scenario : plan.scenarios()) scenarios[scenario.name()] = &scenario;

  for (const v1::Case& planned : plan.plan().cases()) {
    const auto [id, is_new_case] = ids_.try_emplace(planned.name(), size());
    entry->second.ids.push_back(id->second);
    if (!is_new_case) continue;
    Case& added = cases_.emplace_back(&planned, scenarios[ScenarioOf(planned.name())]);
    if (added.scenario == nullptr) added.scenario = &v1::Scenario::default_instance();
    added.area = std::ranges::find(areas_, AreaOf(planned.name())) - areas_.begin();
    if (added.area == std::ssize(areas_)) areas_.push_back(AreaOf(planned.name()));
    for (int i = 0; i < std::ssize(waivers_); ++i) {
      if (!waivers_[i].expired && waivers_[i].selector.Matches(planned.name())) {
        added.waivers.push_back(i);
      }
    }
  }
}

const CaseTable::Plan& CaseTable::FindPlan(std::string_view hash) const {
  const auto found = plans_.find(hash);
  return found == plans_.end() ? no_plan_ : found->second;
}

}  // namespace hipvet
