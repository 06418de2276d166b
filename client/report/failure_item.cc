#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "client/report/outline.h"
#include "client/report/safe_text.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

// "both", "all 5" or "4 of 5".
std::string Share(uint64_t some, uint64_t all) {
  if (some != all) return absl::StrCat(Number(some), " of ", Number(all));
  return all == 2 ? "both" : absl::StrCat("all ", Number(all));
}

std::string LeadPhrase(const v1::FailureGroup::Lead& lead) {
  return absl::StrCat(Share(lead.failing_with(), lead.failing()), " have ", lead.fact(), " ",
                      lead.value(), ", against ",
                      lead.passing_with() == 0 ? "none" : Number(lead.passing_with()), " of the ",
                      Number(lead.passing()), " that pass");
}

void AddDamage(const v1::Damage& damage, const Limits& limits, Item& item) {
  item.Add("damage", absl::StrCat(Number(damage.wrong_bytes()), " of ",
                                  Counted(damage.checked_bytes(), "byte"), " wrong",
                                  damage.shape().empty() ? "" : ": ", damage.shape()));
  size_t shown = 0;
  for (const v1::Damage::Sample& sample : damage.samples()) {
    if (++shown > limits.log_lines / 2) break;
    item.Add("",
             absl::StrFormat("offset %d: expected 0x%02x, found 0x%02x", sample.offset(),
                             sample.expected(), sample.found()),
             true);
  }
  item.Add("re-read", damage.second_path());
}

// A crash's last words matter most, so a long log keeps its end.
void AddLog(std::string_view label, const std::vector<std::string_view>& lines,
            const Limits& limits, Item& item) {
  const size_t skipped = lines.size() - std::min(lines.size(), limits.log_lines);
  if (skipped > 0) {
    item.Add(std::exchange(label, ""), absl::StrCat("(", Counted(skipped, "earlier line"), ")"));
  }
  for (size_t i = skipped; i < lines.size(); ++i) {
    item.Add(std::exchange(label, ""), absl::StripTrailingAsciiWhitespace(lines[i]), true);
  }
}

void AddEvidence(const v1::Evidence& evidence, const Limits& limits, Item& item) {
  item.Add("at", evidence.context());
  item.Add("call", evidence.call(), true);
  item.Add("returned", evidence.hip_error(), true);
  if (evidence.has_damage()) AddDamage(evidence.damage(), limits, item);
  item.Add("check", evidence.site(), true);
  AddLog("output", absl::StrSplit(evidence.output(), '\n', absl::SkipWhitespace()), limits, item);
  AddLog("kernel log", {evidence.kernel_log().begin(), evidence.kernel_log().end()}, limits, item);
}

}  // namespace

Item FailureItem(const v1::Report& report, const v1::FailureGroup& group, bool in_full,
                 const Limits& limits) {
  const bool waived = !group.waiver().empty();
  Item item(waived ? Tone::kPlain : Tone::kBad, absl::AsciiStrToUpper(Name(group.outcome())),
            absl::StrCat(group.scenario(), waived ? " (waived)" : "",
                         group.intermittent() > 0 ? " (intermittent)" : "", " on ",
                         HostsPhrase(group.hosts(), limits.list_width)),
            limits);
  item.hosts.assign(group.hosts().begin(), group.hosts().end());
  item.command = SafeText(group.reproduce());
  const v1::FailureGroup::Example& example = group.example();
  item.Add("waiver", group.waiver());
  if (group.has_lead()) item.Add("lead", LeadPhrase(group.lead()));
  if (!in_full) {
    item.Add("reason", example.reason());
    return item;
  }

  if (const uint32_t passed = group.passed_in_baseline(); passed > 0) {
    item.Add("baseline",
             absl::StrCat(group.hosts_size() == 1 ? "it" : Share(passed, group.hosts_size()),
                          " passed in ",
                          RunPhrase(report.diff().baseline_id(), report.diff().baseline_label())));
  }
  item.Add("rule", group.rule());
  item.Add("source", group.source());
  if (group.count() > 1) {
    item.Add("extent", absl::StrCat(Counted(group.count(), "failure"), " in ",
                                    Counted(group.cases_size(), "case"), "; the first follows"));
  }
  if (group.intermittent() > 0) {
    item.Add("retries", group.count() == 1 ? "it passed in another attempt"
                                           : Share(group.intermittent(), group.count()) +
                                                 " passed in another attempt");
  }
  item.Add("case", example.case_name(), true);
  item.Add("where", absl::StrCat(example.host(), example.gpu().empty() ? "" : ", GPU ",
                                 example.gpu(), ", attempt ", example.attempt()));
  item.Add("reason", example.reason());
  AddEvidence(example.evidence(), limits, item);
  return item;
}

}  // namespace hipvet
