#include "client/analysis/leads.h"

#include <algorithm>

#include "client/analysis/statistics.h"

namespace hipvet {
namespace {

// One misleading lead in twenty, counting every value that could have been offered.
constexpr double kMaxChance = 0.05;
// A lead must hold for nearly all the failing hosts.
constexpr double kMinShare = 0.8;

}  // namespace

void Leads::Add(const JudgedHost& host, int cases) {
  Host& added = hosts_.emplace_back();
  for (int fact = 0; fact < kFacts; ++fact)
    added.facts[fact] = facts_[fact].Add(host.facts()[fact]);
  std::vector<bool> passed(cases);
  for (int id = 0; id < cases; ++id) passed[id] = host.outcomes_anywhere(id).passed();
  added.passes = passes_.Add(passed);
}

std::optional<v1::FailureGroup::Lead> Leads::Find(const std::vector<int>& failing, int id) const {
  if (failing.size() < 2) return std::nullopt;
  std::vector<int> passing;
  for (int host = 0; host < std::ssize(hosts_); ++host) {
    if (passes_.values[hosts_[host].passes][id] && !std::ranges::binary_search(failing, host)) {
      passing.push_back(host);
    }
  }

  std::optional<v1::FailureGroup::Lead> best;
  double best_chance = 1;
  int candidates = 0;
  for (int fact = 0; fact < kFacts; ++fact) {
    const std::vector<std::string>& values = facts_[fact].values;
    std::vector<int> in_failing(values.size());
    std::vector<int> in_passing(values.size());
    for (const int host : failing) ++in_failing[hosts_[host].facts[fact]];
    for (const int host : passing) ++in_passing[hosts_[host].facts[fact]];
    int present = 0;
    for (size_t i = 0; i < values.size(); ++i) present += in_failing[i] + in_passing[i] > 0 ? 1 : 0;
    candidates += present - 1;

    const size_t value = std::ranges::max_element(in_failing) - in_failing.begin();
    if (values[value].empty() || in_failing[value] < kMinShare * failing.size()) continue;
    const double chance =
        ChanceOfAtLeast(in_failing[value], failing.size(), in_failing[value] + in_passing[value],
                        failing.size() + passing.size());
    // In a large fleet several chances are too small to tell apart.
    const bool tie = best && chance == best_chance;
    if (tie ? std::cmp_greater_equal(in_passing[value], best->passing_with())
            : chance >= best_chance) {
      continue;
    }
    best_chance = chance;
    best.emplace();
    best->set_fact(kFactNames[fact]);
    best->set_value(values[value]);
    best->set_failing_with(in_failing[value]);
    best->set_failing(failing.size());
    best->set_passing_with(in_passing[value]);
    best->set_passing(passing.size());
  }
  if (candidates == 0 || best_chance * candidates > kMaxChance) return std::nullopt;
  return best;
}

}  // namespace hipvet
