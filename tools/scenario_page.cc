// Writes docs/scenarios.md to standard output. `./dev lint --fix` puts it in place.
#include <algorithm>
#include <iostream>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/catalog.h"
#include "common/selector.h"

namespace hipvet {
namespace {

constexpr std::string_view kIntroduction = R"(# Scenarios

This page is generated from the code. Each scenario checks one rule, and has a case for each
combination of its parameters. `hipvet list --explain` prints the same.

"Cases" counts those that first appear in `quick`, `standard` and `soak`. A scenario with none runs
only when named.
)";

// Longer lists are counted instead.
constexpr size_t kMostValues = 9;

std::string Row(const v1::Scenario& scenario) {
  std::map<std::string_view, std::vector<std::string_view>> values;
  int counts[v1::Suite_ARRAYSIZE] = {};
  for (const v1::Case& each : BuiltInCatalog().cases()) {
    if (ScenarioOf(each.name()) != scenario.name()) continue;
    ++counts[each.suite()];
    const std::pair<std::string_view, std::string_view> name = absl::StrSplit(each.name(), ':');
    for (const std::string_view parameter : absl::StrSplit(name.second, ',', absl::SkipEmpty())) {
      const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(parameter, '=');
      std::vector<std::string_view>& known = values[parts.first];
      if (std::ranges::count(known, parts.second) == 0) known.push_back(parts.second);
    }
  }
  const std::string parameters =
      absl::StrJoin(values, "<br>", [](std::string* out, const auto& entry) {
        const auto& [key, known] = entry;
        absl::StrAppend(out, "`", key, "`: ",
                        known.size() <= kMostValues
                            ? absl::StrJoin(known, ", ")
                            : absl::StrCat(known[0], " and ", known.size() - 1, " more"));
      });
  return absl::StrCat("| `", scenario.name(), "` | ", scenario.rule(), " | ", parameters, " | ",
                      counts[v1::SUITE_QUICK], "/", counts[v1::SUITE_STANDARD], "/",
                      counts[v1::SUITE_SOAK], " | ",
                      absl::StrReplaceAll(scenario.source(), {{"_", "\\_"}}), " |\n");
}

}  // namespace
}  // namespace hipvet

int main() {
  std::cout << hipvet::kIntroduction;
  std::string_view area;
  for (const auto& scenario : hipvet::BuiltInCatalog().scenarios()) {
    if (area != hipvet::AreaOf(scenario.name())) {
      area = hipvet::AreaOf(scenario.name());
      std::cout << "\n## " << area
                << "\n\n| Scenario | Rule | Parameters | Cases | Source |\n|---|---|---|---|---|\n";
    }
    std::cout << hipvet::Row(scenario);
  }
}
