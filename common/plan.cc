#include "common/plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/digest.h"
#include "common/selector.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

// Orders the suites by size, with cases in no suite last.
int Rank(v1::Suite suite) { return suite == v1::SUITE_UNSPECIFIED ? v1::Suite_MAX + 1 : suite; }

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

std::string NearestPaths(const v1::Catalog& catalog, std::string_view path) {
  std::set<std::pair<size_t, std::string_view>> nearest;
  path = path.substr(0, 100);
  for (const v1::Scenario& scenario : catalog.scenarios()) {
    const std::string_view name = scenario.name();
    nearest.emplace(EditDistance(path, AreaOf(name)), AreaOf(name));
    nearest.emplace(name.find(path) == std::string_view::npos ? EditDistance(path, name) : 1, name);
  }
  std::vector<std::string_view> names;
  for (const auto& [distance, name] : nearest) {
    if (names.size() == 3 || distance > nearest.begin()->first + 1) break;
    names.push_back(name);
  }
  return absl::StrJoin(names, ", ");
}

absl::Status NoMatch(const v1::Catalog& catalog, std::string_view text, const Selector& selector) {
  const std::string problem =
      absl::StrCat("selector '", absl::CHexEscape(text), "' matches no case");
  ASSIGN_OR_RETURN(const Selector path, Selector::Parse(selector.path()));
  bool path_exists = false;
  std::map<std::string_view, std::set<std::string_view>> values;
  for (const v1::Case& c : catalog.cases()) {
    if (!path.Matches(c.name())) continue;
    path_exists = true;
    const std::pair<std::string_view, std::string_view> name = absl::StrSplit(c.name(), ':');
    for (const std::string_view parameter : absl::StrSplit(name.second, ',', absl::SkipEmpty())) {
      const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(parameter, '=');
      values[parts.first].insert(parts.second);
    }
  }
  if (!path_exists) {
    return absl::InvalidArgumentError(
        absl::StrCat(problem, "; did you mean ", NearestPaths(catalog, selector.path()), "?"));
  }
  std::string offered = values.empty() ? " no parameters" : "";
  for (const auto& [key, known] : values) {
    absl::StrAppend(&offered, " ", key, "=", absl::StrJoin(known, "|"));
  }
  return absl::InvalidArgumentError(absl::StrCat(problem, "; ", selector.path(), " has", offered));
}

struct Matches {
  Selector selector;
  std::vector<int> cases;  // In any suite. Never empty.
};

absl::StatusOr<Matches> Match(const v1::Catalog& catalog, std::string_view text) {
  ASSIGN_OR_RETURN(const Selector selector, Selector::Parse(text));
  std::vector<int> cases;
  for (int i = 0; i < catalog.cases_size(); ++i) {
    if (selector.Matches(catalog.cases(i).name())) cases.push_back(i);
  }
  if (cases.empty()) return NoMatch(catalog, text, selector);
  return Matches{selector, std::move(cases)};
}

enum class Choice { kLeftOut, kTaken, kNamed };

absl::Status Take(const v1::Catalog& catalog, std::string_view text, int suite,
                  std::vector<Choice>& choices) {
  ASSIGN_OR_RETURN(const Matches matches, Match(catalog, text));
  const auto rank = [&](int i) { return Rank(catalog.cases(i).suite()); };
  const int smallest = rank(std::ranges::min(matches.cases, {}, rank));
  const bool named = matches.selector.Names(catalog.cases(matches.cases[0]).name());
  if (smallest > suite && !named) {
    return absl::InvalidArgumentError(absl::StrCat(
        "selector '", text, "' matches only cases outside the suite, such as ",
        catalog.cases(matches.cases[0]).name(), "; name a scenario or choose a larger suite"));
  }
  for (const int i : matches.cases) {
    if (rank(i) > std::max(suite, smallest)) continue;
    choices[i] = std::max(choices[i], named ? Choice::kNamed : Choice::kTaken);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Plan> ResolvePlan(const v1::Catalog& catalog, const v1::Selection& selection) {
  if (!v1::Suite_IsValid(selection.suite())) return absl::InvalidArgumentError("unknown suite");
  const int suite = std::max(selection.suite(), v1::SUITE_QUICK);
  std::vector<Choice> choices;
  for (const v1::Case& c : catalog.cases()) {
    const bool taken = selection.selectors().empty() && Rank(c.suite()) <= suite;
    choices.push_back(taken ? Choice::kTaken : Choice::kLeftOut);
  }
  for (const std::string& text : selection.selectors()) {
    RETURN_IF_ERROR(Take(catalog, text, suite, choices));
  }
  for (const std::string& text : selection.excludes()) {
    ASSIGN_OR_RETURN(const Matches matches, Match(catalog, text));
    for (const int i : matches.cases) choices[i] = Choice::kLeftOut;
  }
  if (std::ranges::count(choices, Choice::kLeftOut) == std::ssize(choices)) {
    return absl::InvalidArgumentError("every selected case is excluded");
  }

  v1::Plan plan;
  for (int i = 0; i < catalog.cases_size(); ++i) {
    if (choices[i] == Choice::kLeftOut && catalog.cases(i).scope() != v1::SCOPE_WORKER) continue;
    if (choices[i] == Choice::kNamed) plan.add_named(plan.cases_size());
    *plan.add_cases() = catalog.cases(i);
  }
  plan.set_hash(Digest(plan.SerializeAsString()));
  return plan;
}

}  // namespace hipvet
