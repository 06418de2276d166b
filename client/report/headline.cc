#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "client/analysis/gate.h"
#include "client/report/outline.h"
#include "client/report/safe_text.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

std::string HostsSentence(const v1::Report& report) {
  const auto& counts = report.host_counts();
  std::vector<std::string> parts;
  const auto add = [&](uint32_t count, std::string_view one, std::string_view many) {
    if (count == 0) return;
    parts.push_back(absl::StrCat(parts.empty() ? Counted(count, "host") : Number(count), " ",
                                 count == 1 ? one : many));
  };
  add(counts.conformant(), "conforms", "conform");
  parts.empty() ? add(counts.nonconformant(), "does not conform", "do not conform")
                : add(counts.nonconformant(), "does not", "do not");
  add(counts.inconclusive(), "is inconclusive", "are inconclusive");
  if (parts.empty()) return "There are no hosts.";
  uint64_t waived = 0;
  for (const v1::HostSummary& host : report.hosts()) waived += host.waived();
  return absl::StrCat(
      absl::StrJoin(parts, ", "),
      waived > 0 ? absl::StrCat(", with ", Counted(waived, "outcome"), " waived") : "", ".");
}

std::vector<std::string> Warnings(const v1::Report& report, const Limits& limits) {
  Strings simulated;
  std::map<std::string_view, Strings> faults;
  for (const v1::HostSummary& host : report.hosts()) {
    if (host.simulated()) *simulated.Add() = host.name();
    if (!host.injected_fault().empty()) *faults[host.injected_fault()].Add() = host.name();
  }
  std::vector<std::string> warnings;
  if (!simulated.empty()) {
    warnings.push_back(SafeText(absl::StrCat("Simulated: no real GPU was tested on ",
                                             HostsPhrase(simulated, limits.list_width))));
  }
  for (const auto& [fault, hosts] : faults) {
    if (warnings.size() > limits.items) break;
    warnings.push_back(SafeText(absl::StrCat("Fault injected: ", fault.substr(0, limits.text_width),
                                             " on ", HostsPhrase(hosts, limits.list_width))));
  }
  return warnings;
}

std::string RunLine(const v1::Report& report) {
  const v1::Run& run = report.run();
  std::string line =
      absl::StrCat(RunPhrase(run.id(), run.spec().label()), ", seed ", run.spec().seed());
  const auto time = [](const auto& stamp) {
    return absl::FromUnixSeconds(stamp.seconds()) + absl::Nanoseconds(stamp.nanos());
  };
  if (run.has_end_time()) {
    const double seconds = absl::ToDoubleSeconds(time(run.end_time()) - time(run.start_time()));
    absl::StrAppend(&line, ", ", Quantity(seconds, "s"));
  }
  return SafeText(absl::StrCat("Outcomes: ", CountsPhrase(report.counts()), "; ", line));
}

}  // namespace

Headline HeadlineOf(const v1::Report& report, const Limits& limits) {
  Headline headline{.tone = ToneOf(report.verdict()),
                    .verdict = absl::AsciiStrToUpper(Name(report.verdict())),
                    .sentence = HostsSentence(report),
                    .warnings = Warnings(report, limits),
                    .run = RunLine(report)};
  if (!report.exit_reason().empty()) {
    headline.exit = absl::StrCat("Exit code ", report.exit_code(), ": ", report.exit_reason(), ".");
  }
  // Every host may pass what it can still run, and yet have lost a GPU or slowed.
  if (report.verdict() == v1::VERDICT_CONFORMANT && report.exit_code() == kExitNonconformant) {
    headline.tone = Tone::kBad;
    headline.verdict = "REGRESSED";
    headline.sentence += " But something that the baseline had is lost, or slower.";
  }
  return headline;
}

Headline DiffHeadlineOf(const v1::Report& report, const Limits& limits) {
  const v1::Diff& diff = report.diff();
  Headline headline{
      .tone = Tone::kGood, .verdict = "NO REGRESSION", .warnings = Warnings(report, limits)};
  if (report.exit_code() == kExitNonconformant) {
    headline.tone = Tone::kBad;
    headline.verdict = "REGRESSED";
  } else if (report.exit_code() != kExitConformant) {
    headline.tone = Tone::kWarning;
    headline.verdict = "INCONCLUSIVE";
  }
  headline.sentence = absl::StrCat(report.exit_reason(), ". Now ", HostsSentence(report));
  headline.run = SafeText(absl::StrCat(
      "Compared ", Counted(diff.compared_hosts(), "host"), " from ",
      RunPhrase(diff.baseline_id(), diff.baseline_label()), " to ",
      RunPhrase(report.run().id(), report.run().spec().label()),
      diff.unasked_hosts() == 0
          ? ""
          : absl::StrCat(", which did not ask for ", Counted(diff.unasked_hosts(), "other"))));
  return headline;
}

}  // namespace hipvet
