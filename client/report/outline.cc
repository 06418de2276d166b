#include "client/report/outline.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/report/safe_text.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

std::string Clipped(std::string_view text, size_t width) {
  if (text.size() <= width) return SafeText(text);
  while (width > 0 && (text[width] & 0xc0) == 0x80) --width;  // Not within a character.
  return SafeText(text.substr(0, width)) + "...";
}

Section FailuresSection(const v1::Report& report, bool only_regressed, const Limits& limits) {
  Section section{only_regressed ? "Evidence" : "Failures"};
  Strings rest;
  for (const v1::FailureGroup& group : report.failures()) {
    if (only_regressed && group.passed_in_baseline() == 0) continue;
    if (section.items.size() == limits.failures) {
      *rest.Add() = group.scenario();
    } else {
      section.items.push_back(
          FailureItem(report, group, section.items.size() < limits.full_failures, limits));
    }
  }
  section.left_out = rest.size();
  section.left_out_names = Clipped(ScenarioList(rest, limits.list_width), limits.text_width);
  return section;
}

Section FindingsSection(const v1::Report& report, bool notes, const Limits& limits) {
  Section section{notes ? "Notes" : "Findings"};
  const bool headline_says_simulated =
      std::any_of(report.hosts().begin(), report.hosts().end(), [](const v1::HostSummary& host) {
        return host.simulated() || !host.injected_fault().empty();
      });
  for (const v1::FindingGroup& group : report.findings()) {
    const v1::Finding& finding = group.finding();
    if (notes && finding.kind() == "simulated" && headline_says_simulated) continue;
    if ((finding.verdict() == v1::VERDICT_CONFORMANT) != notes || !section.Admit(limits)) continue;
    const bool names_gpu =
        finding.gpu().empty() || finding.message().find(finding.gpu()) != std::string::npos;
    Item& item = section.items.emplace_back(
        notes ? Tone::kPlain : ToneOf(finding.verdict()), notes ? "note" : Name(finding.verdict()),
        absl::StrCat(finding.kind(), Where(report, group.hosts(), limits)), limits);
    item.Add(group.varies() ? "such as" : "",
             names_gpu ? finding.message()
                       : absl::StrCat("GPU ", finding.gpu(), ": ", finding.message()));
    item.hosts.assign(group.hosts().begin(), group.hosts().end());
  }
  return section;
}

Section ReasonsSection(const v1::Report& report, std::string title,
                       const google::protobuf::RepeatedPtrField<v1::ReasonGroup>& groups,
                       const Limits& limits) {
  Section section{std::move(title)};
  for (const v1::ReasonGroup& group : groups) {
    // An old release has a few dozen reasons for what it lacks, and each takes only a line.
    constexpr size_t kUnsupportedLines = 50;
    const bool fits =
        group.outcome() == v1::OUTCOME_UNSUPPORTED && section.items.size() < kUnsupportedLines;
    if (!fits && !section.Admit(limits)) continue;
    const bool neutral = VerdictOf(group.outcome()) == v1::VERDICT_CONFORMANT;
    const std::string cases = Counted(group.cases_size(), "case");
    const std::string where = Where(report, group.hosts(), limits);
    if (neutral) {
      const bool everywhere = group.hosts_size() == report.hosts_size();
      section.items.emplace_back(
          Tone::kPlain, cases,
          absl::StrCat(group.reason(), " (", ScenarioList(group.cases(), limits.list_width / 2),
                       ")", everywhere ? "" : where),
          limits);
    } else {
      Item& item =
          section.items.emplace_back(group.waiver().empty() ? Tone::kWarning : Tone::kPlain,
                                     Name(group.outcome()), cases + where, limits);
      const auto says_it = [&](const v1::FindingGroup& other) {
        return other.finding().verdict() != v1::VERDICT_CONFORMANT &&
               other.finding().message() == group.reason();
      };
      const auto finding =
          std::find_if(report.findings().begin(), report.findings().end(), says_it);
      item.Add("reason", finding == report.findings().end()
                             ? group.reason()
                             : "see the finding " + finding->finding().kind());
      item.Add("of", ScenarioList(group.cases(), limits.list_width));
      item.Add("waived", group.waiver());
    }
    section.items.back().hosts.assign(group.hosts().begin(), group.hosts().end());
  }
  return section;
}

Section WaiversSection(const v1::Report& report, const Limits& limits) {
  Section section{"Waivers"};
  // Those that want attention come first.
  for (const auto& [state, tag, news] : {
           std::tuple(v1::WaiverUse::STATE_EXPIRED, "expired", "ended on "),
           std::tuple(v1::WaiverUse::STATE_NEEDLESS, "needless",
                      "its cases no longer fail; it runs to "),
           std::tuple(v1::WaiverUse::STATE_APPLIED, "applied", "until "),
           std::tuple(v1::WaiverUse::STATE_UNMATCHED, "unused",
                      "matches nothing in this run; it runs to "),
       }) {
    for (const v1::WaiverUse& use : report.waivers()) {
      if (use.state() != state || !section.Admit(limits)) continue;
      const bool applied = state == v1::WaiverUse::STATE_APPLIED;
      section.items.emplace_back(applied ? Tone::kPlain : Tone::kWarning, tag,
                                 absl::StrCat(use.selector(), " (line ", use.line(), ", ",
                                              use.reason(), "): ", news, use.expires()),
                                 limits);
    }
  }
  return section;
}

Item DriftItem(const v1::Report& report, const v1::Fact& fact, std::string_view of_model,
               const Limits& limits) {
  Item item(Tone::kWarning, fact.name(),
            absl::StrCat("drift: ", fact.values_size(), " versions", of_model), limits);
  for (const v1::Fact::Value& value : fact.values()) {
    if (item.details.size() == limits.items) {
      item.Add("", absl::StrCat("and ", fact.values_size() - limits.items, " more"));
      break;
    }
    item.Add("", value.value() + Where(report, value.hosts(), limits));
  }
  return item;
}

Section FleetSection(const v1::Report& report, const Limits& limits) {
  Section section{"Tested"};
  std::map<std::string_view, uint64_t> gpus;
  for (const v1::HostSummary& host : report.hosts()) {
    if (host.gpus() > 0) gpus[host.model()] += host.gpus();
  }
  std::vector<std::string> models;
  models.reserve(gpus.size());
  for (const auto& [model, count] : gpus)
    models.push_back(absl::StrCat(Number(count), " x ", model));
  if (!models.empty()) {
    section.items.emplace_back(Tone::kPlain, "GPUs", Listed(models, limits.list_width), limits);
  }
  for (const v1::Fact& fact : report.facts()) {
    if (!section.Admit(limits)) continue;
    const std::string of_model =
        gpus.size() > 1 && !fact.model().empty() ? " for " + fact.model() : "";
    if (fact.values_size() == 1) {
      section.items.emplace_back(Tone::kPlain, fact.name(), fact.values(0).value() + of_model,
                                 limits);
    } else {
      section.items.push_back(DriftItem(report, fact, of_model, limits));
    }
  }
  return section;
}

std::vector<Section> WithoutEmpty(std::vector<Section> sections) {
  std::erase_if(sections, [](const Section& section) { return section.items.empty(); });
  return sections;
}

}  // namespace

Tone ToneOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_CONFORMANT) return Tone::kGood;
  return verdict == v1::VERDICT_NONCONFORMANT ? Tone::kBad : Tone::kWarning;
}

std::string Where(const v1::Report& report, const Strings& hosts, const Limits& limits) {
  constexpr int kFew = 10;
  if (hosts.size() == report.hosts_size()) {
    return hosts.size() == 1 ? "" : absl::StrCat(" on all ", Counted(hosts.size(), "host"));
  }
  if (hosts.size() > std::max(kFew, report.hosts_size() / 2) && limits.items != kEverything.items) {
    return absl::StrCat(" on ", Number(hosts.size()), " of ", Counted(report.hosts_size(), "host"));
  }
  return " on " + HostsPhrase(hosts, limits.list_width);
}

Item::Item(Tone tone, std::string_view tag, std::string_view title, const Limits& limits)
    : tone(tone),
      text_width(limits.text_width),
      tag(Clipped(tag, text_width)),
      title(Clipped(title, text_width)) {}

void Item::Add(std::string_view label, std::string_view text, bool verbatim) {
  if (!text.empty()) details.push_back({std::string(label), Clipped(text, text_width), verbatim});
}

bool Section::Admit(const Limits& limits) {
  if (items.size() < limits.items) return true;
  ++left_out;
  return false;
}

std::vector<Section> SummarySections(const v1::Report& report, const Limits& limits) {
  return WithoutEmpty({
      FailuresSection(report, false, limits),
      FindingsSection(report, false, limits),
      ReasonsSection(report, "Not judged", report.unjudged(), limits),
      ChangesSection(report, limits),
      SlowdownsSection(report, limits),
      FactChangesSection(report, limits),
      OutliersSection(report, limits),
      WaiversSection(report, limits),
      FindingsSection(report, true, limits),
      ReasonsSection(report, "Passed with a remark", report.qualified_passes(), limits),
      ReasonsSection(report, "Unsupported", report.unsupported(), limits),
      FleetSection(report, limits),
  });
}

std::vector<Section> DiffSections(const v1::Report& report, const Limits& limits) {
  return WithoutEmpty({
      ChangesSection(report, limits),
      SlowdownsSection(report, limits),
      FactChangesSection(report, limits),
      FailuresSection(report, true, limits),
      WaiversSection(report, limits),
  });
}

}  // namespace hipvet
