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

void Leads::Census::Add(const Host& host, int weight) {
  hosts += weight;
  for (int fact = 0; fact < kFacts; ++fact) with[fact][host.facts[fact]] += weight;
}

Leads::Census Leads::EmptyCensus() const {
  Census census;
  for (int fact = 0; fact < kFacts; ++fact) census.with[fact].resize(facts_[fact].values.size());
  return census;
}

const Leads::Census& Leads::Passing(int id) {
  const auto [entry, is_new] = passing_.try_emplace(id, EmptyCensus());
  if (!is_new) return entry->second;
  for (const Host& host : hosts_) {
    if (passes_.values[host.passes][id]) entry->second.Add(host, 1);
  }
  return entry->second;
}

std::optional<v1::FailureGroup::Lead> Leads::Find(const std::vector<int>& failing, int id) {
  if (failing.size() < 2) return std::nullopt;
  Census failed = EmptyCensus();
  Census passing = Passing(id);
  for (const int host : failing) {
    failed.Add(hosts_[host], 1);
    // It fails another of the group's cases.
    if (passes_.values[hosts_[host].passes][id]) passing.Add(hosts_[host], -1);
  }

  std::optional<v1::FailureGroup::Lead> best;
  double best_chance = 1;
  int candidates = 0;
  for (int fact = 0; fact < kFacts; ++fact) {
    const std::vector<std::string>& values = facts_[fact].values;
    const std::vector<int>& in_failing = failed.with[fact];
    const std::vector<int>& in_passing = passing.with[fact];
    int present = 0;
    for (size_t i = 0; i < values.size(); ++i) present += in_failing[i] + in_passing[i] > 0 ? 1 : 0;
    candidates += present - 1;

    const size_t value = std::ranges::max_element(in_failing) - in_failing.begin();
    if (values[value].empty() || in_failing[value] < kMinShare * failing.size()) continue;
    const double chance =
        ChanceOfAtLeast(in_failing[value], failing.size(), in_failing[value] + in_passing[value],
                        failing.size() + passing.hosts);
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
    best->set_passing(passing.hosts);
  }
  if (candidates == 0 || best_chance * candidates > kMaxChance) return std::nullopt;
  return best;
}

}  // namespace hipvet
