#include "client/analysis/analysis.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "client/analysis/changes.h"
#include "client/analysis/drift.h"
#include "client/analysis/host_reader.h"
#include "client/analysis/measurements.h"
#include "client/analysis/reproduce.h"
#include "client/analysis/troubles.h"
#include "client/analysis/waiver_uses.h"
#include "common/status_macros.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

void CountHost(v1::Verdict verdict, v1::Report::HostCounts& counts) {
  if (verdict == v1::VERDICT_CONFORMANT) {
    counts.set_conformant(counts.conformant() + 1);
  } else if (verdict == v1::VERDICT_NONCONFORMANT) {
    counts.set_nonconformant(counts.nonconformant() + 1);
  } else {
    counts.set_inconclusive(counts.inconclusive() + 1);
  }
}

void AddCounts(const v1::Counts& counts, v1::Counts& total) {
  Count(v1::OUTCOME_PASS, counts.pass(), total);
  Count(v1::OUTCOME_UNSUPPORTED, counts.unsupported(), total);
  Count(v1::OUTCOME_FAIL, counts.fail(), total);
  Count(v1::OUTCOME_CRASH, counts.crash(), total);
  Count(v1::OUTCOME_TIMEOUT, counts.timeout(), total);
  Count(v1::OUTCOME_ERROR, counts.error(), total);
  Count(v1::OUTCOME_NOT_RUN, counts.not_run(), total);
}

std::vector<Outcomes> OutcomesByArea(const JudgedHost& host, const CaseTable& cases) {
  std::vector<Outcomes> areas(cases.areas().size());
  for (int id = 0; id < cases.size(); ++id) {
    if (cases[id].waivers.empty()) {
      areas[cases[id].area].Add(host.outcomes_anywhere(id));
      continue;
    }
    for (int slot = 0; slot < host.slots(); ++slot) {
      const Outcomes outcomes = host.outcomes(slot, id);
      if (outcomes.passed() && !outcomes.unjudged()) {
        areas[cases[id].area].Add(v1::OUTCOME_PASS);
      } else if (host.WaiverFor(slot, id) == JudgedHost::kNoWaiver) {
        areas[cases[id].area].Add(outcomes);
      }
    }
  }
  return areas;
}

double SecondsTaken(const v1::Job& job) {
  if (!job.has_create_time() || !job.has_end_time()) return 0;
  const auto seconds = [](const auto& time) { return time.seconds() + time.nanos() * 1e-9; };
  return std::max(0.0,
                  std::round((seconds(job.end_time()) - seconds(job.create_time())) * 1e3) / 1e3);
}

std::string ReproduceFirstFailure(const v1::Run& run, const JudgedHost& host,
                                  const CaseTable& cases) {
  std::string command;
  for (const v1::Result& result : host.record().results()) {
    if (!command.empty() || VerdictOf(result.outcome()) != v1::VERDICT_NONCONFORMANT) continue;
    host.ForEachCase(result, [&](int id) {
      if (command.empty() && host.WaiverFor(host.SlotOf(result), id) == JudgedHost::kNoWaiver) {
        command = ReproduceCommand(run, host, result, *cases[id].planned);
      }
    });
  }
  return command;
}

void AddSummary(const JudgedHost& host, const CaseTable& cases, v1::Report& report) {
  const v1::HostRecord& record = host.record();
  v1::HostSummary& summary = *report.add_hosts();
  summary.set_name(record.name());
  summary.set_address(record.address());
  summary.set_verdict(host.verdict());
  summary.set_reason(host.reason());
  *summary.mutable_counts() = host.counts();
  summary.set_waived(host.waived());
  summary.set_gpus(host.slots() - 1);
  summary.set_model(host.facts()[kModel]);
  summary.set_driver(host.facts()[kDriver]);
  summary.set_runtime(host.facts()[kRuntime]);
  summary.set_kernel(host.facts()[kKernel]);
  summary.set_firmware(host.facts()[kFirmware]);
  summary.set_simulated(record.host().runtime().platform() == v1::PLATFORM_SIMULATED);
  summary.set_injected_fault(record.host().runtime().injected_fault());
  summary.set_reproduce(ReproduceFirstFailure(report.run(), host, cases));
  summary.set_seconds(SecondsTaken(record.job()));
  const std::vector<Outcomes> areas = OutcomesByArea(host, cases);
  for (int area = 0; area < report.areas_size(); ++area) summary.add_areas(areas[area].worst());

  report.set_verdict(std::max(report.verdict(), host.verdict()));
  CountHost(host.verdict(), *report.mutable_host_counts());
  AddCounts(host.counts(), *report.mutable_counts());
}

// Finds the hosts of a run in its baseline.
class Baseline {
 public:
  Baseline(RunSource& source, const CaseTable& cases)
      : source_(source), cases_(cases), reader_(source) {
    for (size_t i = 0; i < source.hosts().size(); ++i) places_.emplace(source.hosts()[i], i);
  }

  // Null if the baseline has no such host. It lasts until the next call.
  absl::StatusOr<const JudgedHost*> Find(std::string_view name) {
    host_.reset();
    const auto place = places_.find(name);
    if (place == places_.end()) return nullptr;
    ASSIGN_OR_RETURN(const v1::HostRecord* record, reader_.Read(place->second));
    places_.erase(place);
    host_.emplace(source_.run(), cases_, *record);
    CountHost(host_->verdict(), counts_);
    return &*host_;
  }

  void Finish(v1::Diff& diff) const {
    diff.set_baseline_id(source_.run().id());
    diff.set_baseline_label(source_.run().spec().label());
    diff.set_unasked_hosts(places_.size());
    *diff.mutable_host_counts_before() = counts_;
  }

 private:
  RunSource& source_;
  const CaseTable& cases_;
  HostReader reader_;
  absl::flat_hash_map<std::string_view, size_t> places_;
  std::optional<JudgedHost> host_;
  v1::Report::HostCounts counts_;
};

}  // namespace

absl::Status CheckOptions(const AnalysisOptions& options) {
  const Gate& gate = options.gate;
  if (options.baseline == nullptr && gate.regressions_only) {
    return absl::InvalidArgumentError("--gate regressions needs --baseline");
  }
  if (options.baseline == nullptr && gate.max_slowdown_percent) {
    return absl::InvalidArgumentError("--max-slowdown needs --baseline");
  }
  if (const double share = gate.min_conformant_percent.value_or(100);
      !(share > 0 && share <= 100)) {
    return absl::InvalidArgumentError("--min-conformant takes a percentage above 0, up to 100");
  }
  if (!(gate.max_slowdown_percent.value_or(0) >= 0)) {
    return absl::InvalidArgumentError("--max-slowdown takes a percentage of 0 or more");
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Report> Analyze(RunSource& run, const AnalysisOptions& options) {
  RETURN_IF_ERROR(CheckOptions(options));
  v1::Report report;
  report.set_format_version(kReportFormatVersion);
  *report.mutable_run() = run.run();
  report.set_verdict(run.hosts().empty() ? v1::VERDICT_INCONCLUSIVE : v1::VERDICT_CONFORMANT);

  CaseTable cases(options.waivers);
  for (const v1::RunPlan& plan : run.plans()) cases.Add(plan);
  for (const std::string_view area : cases.areas()) report.add_areas(area);
  std::optional<Baseline> baseline;
  if (options.baseline != nullptr) {
    for (const v1::RunPlan& plan : options.baseline->plans()) cases.Add(plan);
    baseline.emplace(*options.baseline, cases);
  }

  HostReader reader(run);
  Troubles troubles(run.run(), cases);
  Drift drift;
  WaiverUses waiver_uses(cases);
  Changes changes(cases);
  Measurements measurements(cases, options.gate.max_slowdown_percent);
  std::vector<Standing> standings(run.hosts().size());
  for (int i = 0; i < std::ssize(run.hosts()); ++i) {
    ASSIGN_OR_RETURN(const v1::HostRecord* record, reader.Read(i));
    const JudgedHost host(run.run(), cases, *record);
    const JudgedHost* before = nullptr;
    if (baseline) {
      ASSIGN_OR_RETURN(before, baseline->Find(run.hosts()[i]));
    }
    const HostPair pair(host, before);
    AddSummary(host, cases, report);
    troubles.Add(i, pair);
    drift.Add(i, host);
    waiver_uses.Add(pair);
    if (baseline) standings[i] = changes.Add(i, pair);
    measurements.Add(i, pair, changes);
  }

  troubles.Finish(run.hosts(), report);
  drift.Finish(run.hosts(), report);
  waiver_uses.Finish(report);
  measurements.Finish(run.hosts(), standings, report);
  if (baseline) {
    baseline->Finish(*report.mutable_diff());
    changes.Finish(run.hosts(), *report.mutable_diff());
  }
  ApplyGate(options.gate, standings, report);
  return report;
}

v1::Verdict JudgeHost(const v1::Run& run, const v1::RunPlan* plan, const v1::HostRecord& record,
                      const std::vector<Waiver>& waivers) {
  const auto judge = [&](const std::vector<Waiver>& in_force) {
    CaseTable cases(in_force);
    if (plan != nullptr) cases.Add(*plan);
    return JudgedHost(run, cases, record).verdict();
  };
  // Matching waivers to cases takes long, and most hosts need none.
  const v1::Verdict unwaived = judge({});
  return unwaived == v1::VERDICT_CONFORMANT || waivers.empty() ? unwaived : judge(waivers);
}

}  // namespace hipvet
