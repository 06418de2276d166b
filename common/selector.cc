#include "common/selector.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace hipvet {
namespace {

absl::Status Malformed(std::string_view text, std::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("selector '", absl::CHexEscape(text), "' ", cause,
                                                 "; write area[/scenario][:key=value,...]"));
}

}  // namespace

std::string_view ScenarioOf(std::string_view case_name) {
  return case_name.substr(0, case_name.find(':'));
}

std::string_view AreaOf(std::string_view name) { return name.substr(0, name.find('/')); }

absl::StatusOr<Selector> Selector::Parse(std::string_view text) {
  Selector selector;
  const std::string_view path = ScenarioOf(text);
  selector.path_ = absl::StripSuffix(path, "/");
  if (selector.path_.empty()) return Malformed(text, "has no area");
  if (path.size() == text.size()) return selector;
  for (const std::string_view parameter : absl::StrSplit(text.substr(path.size() + 1), ',')) {
    const size_t equals = parameter.find('=');
    if (equals == 0 || equals == std::string_view::npos || equals + 1 == parameter.size()) {
      return Malformed(text, "has a parameter that is not key=value");
    }
    selector.parameters_.emplace_back(parameter);
  }
  return selector;
}

bool Selector::Matches(std::string_view case_name) const {
  if (AreaOf(case_name) != path_ && !Names(case_name)) return false;
  if (parameters_.empty()) return true;
  const size_t colon = case_name.find(':');
  if (colon == std::string_view::npos) return false;
  const auto present = absl::StrSplit(case_name.substr(colon + 1), ',');
  return std::ranges::all_of(parameters_, [&](std::string_view wanted) {
    return std::find(present.begin(), present.end(), wanted) != present.end();
  });
}

}  // namespace hipvet
