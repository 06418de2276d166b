#include "server/harness/scenario.h"

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "common/selector.h"

namespace hipvet {
namespace {

// Each area's checks lean on those before it, so the first failure is the most basic.
constexpr std::string_view kAreas[] = {"worker", "memcpy", "stream", "device", "groups"};

std::vector<Scenario>& Scenarios() {
  static absl::NoDestructor<std::vector<Scenario>> scenarios;
  return *scenarios;
}

void AddCases(const Case& partial, std::vector<Case>& cases) {
  const auto& axes = partial.scenario->traits.over;
  if (partial.choices.size() == axes.size()) return cases.push_back(partial);
  const Axis& axis = axes[partial.choices.size()];
  for (size_t choice = 0; choice < axis.labels.size(); ++choice) {
    Case longer = partial;
    absl::StrAppend(&longer.name, partial.choices.empty() ? ":" : ",", axis.key, "=",
                    axis.labels[choice].text);
    longer.choices.push_back(choice);
    longer.suite = std::max(longer.suite, axis.labels[choice].suite);
    AddCases(longer, cases);
  }
}

}  // namespace

bool Register(Scenario scenario) {
  Scenarios().push_back(std::move(scenario));
  return true;
}

const std::vector<Case>& AllCases() {
  static const absl::NoDestructor<std::vector<Case>> all([] {
    std::ranges::sort(Scenarios(), {}, [](const Scenario& scenario) {
      return std::pair(std::ranges::find(kAreas, AreaOf(scenario.name)), scenario.name);
    });
    std::vector<Case> cases;
    for (const Scenario& scenario : Scenarios()) {
      AddCases({std::string(scenario.name), &scenario, {}, scenario.traits.suite}, cases);
    }
    return cases;
  }());
  return *all;
}

const Case* FindCase(std::string_view name) {
  const auto found = std::ranges::find(AllCases(), name, &Case::name);
  return found != AllCases().end() ? &*found : nullptr;
}

}  // namespace hipvet
