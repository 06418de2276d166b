#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/analysis/grouping.h"
#include "client/report/outline.h"
#include "client/report/safe_text.h"

namespace hipvet {
namespace {

using Stragglers = google::protobuf::RepeatedPtrField<v1::Measurement::Straggler>;

std::pair<Tone, std::string_view> Label(v1::Change::Kind kind) {
  switch (kind) {
    case v1::Change::KIND_REGRESSED:
      return {Tone::kBad, "regressed"};
    case v1::Change::KIND_NEW_FAILURE:
      return {Tone::kBad, "new failure"};
    case v1::Change::KIND_LOST_CAPABILITY:
      return {Tone::kBad, "now unsupported"};
    case v1::Change::KIND_LOST_GPU:
      return {Tone::kBad, "vanished GPU"};
    case v1::Change::KIND_VANISHED_HOST:
      return {Tone::kWarning, "vanished host"};
    case v1::Change::KIND_UNJUDGED:
      return {Tone::kWarning, "not judged"};
    case v1::Change::KIND_FIXED:
      return {Tone::kGood, "fixed"};
    case v1::Change::KIND_GAINED_CAPABILITY:
      return {Tone::kGood, "now supported"};
    default:
      return {Tone::kPlain, "observed"};
  }
}

std::string Transition(const v1::FactChange& change) {
  return absl::StrCat(change.before(), " -> ", change.after());
}

// A broken host regresses in dozens of scenarios, which is one piece of news.
struct Merged {
  v1::Change change;  // With no subject or detail if it is several.
  std::vector<std::string_view> hosts;
};

void Merge(const v1::Change& change, Groups<Merged>& groups) {
  const bool of_cases = !change.cases().empty() && change.kind() != v1::Change::KIND_OBSERVED;
  Merged& merged = groups[absl::StrCat(change.kind(), change.waived() ? "w" : " ",
                                       of_cases ? "" : change.subject(), " ",
                                       absl::StrJoin(change.hosts(), " "))];
  if (merged.hosts.empty()) {
    merged = {change, {change.hosts().begin(), change.hosts().end()}};
    return;
  }
  merged.change.clear_subject();
  if (merged.change.detail() != change.detail()) merged.change.clear_detail();
  merged.change.mutable_cases()->MergeFrom(change.cases());
}

Item ChangeItem(const Merged& merged, const Limits& limits) {
  const v1::Change& change = merged.change;
  const auto [tone, tag] = Label(change.kind());
  std::string what = change.subject();
  if (!change.cases().empty()) {
    const std::string cases = Counted(change.cases_size(), "case");
    what = what.empty() ? cases : absl::StrCat(what, " (", cases, ")");
  }
  Item item(change.waived() ? Tone::kPlain : tone, tag,
            absl::StrCat(what, change.waived() ? " (waived)" : "", what.empty() ? "" : " on ",
                         HostsPhrase(change.hosts(), limits.list_width)),
            limits);
  item.hosts = merged.hosts;
  item.Add("", change.detail());
  if (change.subject().empty()) item.Add("of", ScenarioList(change.cases(), limits.list_width));
  std::vector<std::string> beside;
  for (const v1::FactChange& fact : change.fact_changes()) {
    const bool on_all = std::cmp_equal(fact.host_count(), change.hosts_size());
    beside.push_back(
        absl::StrCat(fact.fact(), " ", Transition(fact),
                     on_all ? "" : absl::StrCat(" (on ", Number(fact.host_count()), ")")));
  }
  item.Add("changed", Listed(beside, 2 * limits.list_width));
  return item;
}

struct Alike {
  std::vector<const v1::Measurement*> measurements;
  std::vector<std::string_view> hosts;
};

// The measurements that have stragglers, with the worst first.
Section StragglersSection(const v1::Report& report, std::string title, std::string_view tag,
                          std::string_view reference,
                          const Stragglers& (v1::Measurement::*list)() const,
                          const Limits& limits) {
  std::vector<const v1::Measurement*> found;
  for (const v1::Measurement& measurement : report.measurements()) {
    if (!(measurement.*list)().empty()) found.push_back(&measurement);
  }
  std::ranges::stable_sort(found, {}, [&](auto* m) { return -(m->*list)()[0].percent(); });
  Section section{std::move(title)};
  // One slow GPU shows in every case of a scenario, which is one piece of news.
  Groups<Alike> groups;
  for (const v1::Measurement* measurement : found) {
    std::vector<std::string_view> hosts;
    for (const auto& straggler : (measurement->*list)()) hosts.emplace_back(straggler.host());
    std::ranges::sort(hosts);
    Alike& group = groups[absl::StrCat(ScenarioOf(measurement->case_name()), " ",
                                       measurement->name(), " ", absl::StrJoin(hosts, " "))];
    group.measurements.push_back(measurement);
    group.hosts = std::move(hosts);
  }
  for (const Alike* group :
       groups.Sorted([&](const Alike& g) { return -(g.measurements[0]->*list)()[0].percent(); })) {
    if (!section.Admit(limits)) continue;
    const v1::Measurement* measurement = group->measurements[0];
    const Stragglers& stragglers = (measurement->*list)();
    const size_t others = group->measurements.size() - 1;
    Item& item = section.items.emplace_back(
        Tone::kWarning, tag,
        absl::StrCat(measurement->case_name(), " ", measurement->name(),
                     others > 0 ? absl::StrCat(" (and ", Counted(others, "more case"), ")") : "",
                     Where(report, {group->hosts.begin(), group->hosts.end()}, limits)),
        limits);
    item.hosts = group->hosts;
    const auto& worst = stragglers[0];
    item.Add(stragglers.size() > 1 ? "worst" : "",
             absl::StrCat(worst.host(), worst.gpu().empty() ? "" : " GPU ", worst.gpu(), ": ",
                          Quantity(worst.value(), measurement->unit()), ", ",
                          Quantity(std::round(worst.percent()), ""), "% worse than ", reference,
                          " ", Quantity(worst.reference(), measurement->unit())));
  }
  return section;
}

}  // namespace

Section ChangesSection(const v1::Report& report, const Limits& limits) {
  const v1::Diff& diff = report.diff();
  Section section{"Since", SafeText(RunPhrase(diff.baseline_id(), diff.baseline_label()))};
  // Each kind has its own allowance, or many regressions would hide a lost GPU.
  size_t of_kind = 0;
  v1::Change::Kind kind = v1::Change::KIND_UNSPECIFIED;
  Groups<Merged> groups;
  for (const v1::Change& change : diff.changes()) Merge(change, groups);
  for (const Merged* merged : groups.Sorted(
           [](const Merged& m) { return std::pair(m.change.kind(), m.change.waived()); })) {
    const v1::Change& change = merged->change;
    of_kind = std::exchange(kind, change.kind()) == change.kind() ? of_kind + 1 : 0;
    if (of_kind > limits.items / 2) {
      ++section.left_out;
    } else {
      section.items.push_back(ChangeItem(*merged, limits));
    }
  }
  if (!report.has_diff() || !section.items.empty()) return section;
  if (diff.compared_hosts() == 0) {
    section.items.emplace_back(Tone::kWarning, "not compared",
                               "no host has a case that both runs judged", limits);
  } else {
    section.items.emplace_back(Tone::kGood, "compared",
                               Counted(diff.compared_hosts(), "host") + "; no outcome differs",
                               limits);
  }
  return section;
}

Section SlowdownsSection(const v1::Report& report, const Limits& limits) {
  return StragglersSection(report, "Slower than the baseline", "slowed", "its earlier",
                           &v1::Measurement::slowed, limits);
}

Section OutliersSection(const v1::Report& report, const Limits& limits) {
  return StragglersSection(report, "Outliers", "outlier", "its model's median of",
                           &v1::Measurement::outliers, limits);
}

Section FactChangesSection(const v1::Report& report, const Limits& limits) {
  Section section{"Changed on the hosts"};
  for (const v1::FactChange& change : report.diff().fact_changes()) {
    if (!section.Admit(limits)) continue;
    section.items
        .emplace_back(Tone::kPlain, change.fact(),
                      Transition(change) + Where(report, change.hosts(), limits), limits)
        .hosts.assign(change.hosts().begin(), change.hosts().end());
  }
  return section;
}

Section MeasurementsSection(const v1::Report& report, const Limits& limits) {
  Section section{"Measurements"};
  for (const v1::Measurement& measurement : report.measurements()) {
    if (!section.Admit(limits)) continue;
    const auto& now = measurement.now();
    const std::string range =
        absl::StrCat(", ", Quantity(now.min(), ""), " to ", Quantity(now.max(), ""));
    section.items.emplace_back(Tone::kPlain, Quantity(now.median(), measurement.unit()),
                               absl::StrCat(measurement.case_name(), " ", measurement.name(), " (",
                                            measurement.model(), now.count() > 1 ? range : "", ")"),
                               limits);
  }
  return section;
}

}  // namespace hipvet
