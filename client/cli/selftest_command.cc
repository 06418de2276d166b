#include <sched.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/setup.h"
#include "client/cli/text.h"
#include "client/cli/trial.h"
#include "client/report/message_json.h"
#include "client/report/phrases.h"
#include "client/report/safe_text.h"
#include "common/catalog.h"
#include "common/status_macros.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

using Trial = v1::Selftest::Trial;

// A hang gets this many times as long as the whole control run took, and at least a second.
constexpr double kHangMargin = 2;

absl::StatusOr<std::vector<v1::Fault>> ChosenFaults(const std::vector<std::string>& names) {
  const auto& known = BuiltInCatalog().faults();
  if (names.empty()) return std::vector(known.begin(), known.end());
  std::vector<v1::Fault> faults;
  for (const std::string& name : names) {
    const auto fault = std::ranges::find(known, name, &v1::Fault::name);
    if (fault == known.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("there is no fault '", name, "'; `hipvet selftest --list` prints them"));
    }
    faults.push_back(*fault);
  }
  return faults;
}

// By a word of its name, so not `change`.
bool Hangs(const v1::Fault& fault) { return absl::StrContains("_" + fault.name(), "_hang"); }

unsigned Cpus() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::string Line(const Trial& trial) {
  const std::map<Trial::Result, std::string_view> words = {
      {Trial::RESULT_CAUGHT, "caught"},           {Trial::RESULT_MISSED, "MISSED"},
      {Trial::RESULT_NEVER_FIRED, "NEVER FIRED"}, {Trial::RESULT_UNSUPPORTED, "not fired"},
      {Trial::RESULT_LEFT_OUT, "left out"},       {Trial::RESULT_INCONCLUSIVE, "INCONCLUSIVE"}};
  const std::string detail = trial.result() == Trial::RESULT_CAUGHT
                                 ? absl::StrCat(trial.case_name(), " (", Name(trial.outcome()), ")")
                                 : trial.reason();
  return absl::StrFormat("%-12s %-36s %s\n", words.at(trial.result()), trial.fault(),
                         SafeText(detail));
}

class Selftest {
 public:
  Selftest(const Options& options, std::filesystem::path state_dir, std::vector<v1::Fault> faults)
      : state_dir_(std::move(state_dir)),
        faults_(std::move(faults)),
        daemon_(options.daemon),
        spec_(options.spec),
        suite_(std::max(spec_.selection().suite(), v1::SUITE_QUICK)),
        out_(options.reports.UsesStandardOutput() ? std::cerr : std::cout) {
    uint32_t gpus = 1;
    for (const v1::Fault& fault : faults_) {
      if (!options.faults.empty()) suite_ = std::max(suite_, fault.suite());
      if (fault.suite() <= suite_) gpus = std::max(gpus, fault.min_gpus());
    }
    if (daemon_.runtime == "simulated") {
      if (daemon_.simulated_gpus.empty()) daemon_.simulated_gpus = absl::StrCat(gpus);
      jobs_ = options.jobs.value_or(Cpus());
    }
    spec_.set_seed(options.seed.value_or(1));
    spec_.set_allow_simulated(true);
    spec_.set_fail_fast(true);
  }

  absl::StatusOr<v1::Selftest> Run() {
    ASSIGN_OR_RETURN(control_, RunJob(daemon_, suite_));
    const v1::Host& host = control_.record.host();
    const v1::Counts& counts = control_.record.job().counts();
    report_.set_format_version(1);
    report_.set_seed(spec_.seed());
    report_.set_control_verdict(control_.verdict);
    *report_.mutable_host() = host;
    *report_.mutable_control_counts() = counts;
    out_ << SafeText(absl::StrFormat("Control run on %s, %s: %s (%d pass, %d unsupported)",
                                     DescribeGpus(host), DescribeRuntime(host),
                                     Name(control_.verdict), counts.pass(), counts.unsupported()))
         << "\n"
         << std::flush;
    if (control_.verdict != v1::VERDICT_CONFORMANT) {
      out_ << SafeText(WhyNotConformant(control_))
           << "\nNo fault was tried: a catch would prove nothing.\n";
      report_.set_exit_code(ExitCodeOf(control_.verdict));
      return report_;
    }

    for (size_t i = 0; i < faults_.size(); ++i) report_.add_trials();
    {
      std::vector<std::jthread> threads;
      threads.reserve(jobs_);
      for (unsigned i = 0; i < jobs_; ++i) threads.emplace_back([this] { TryFaults(); });
    }
    RETURN_IF_ERROR(error_);
    Conclude();
    return report_;
  }

 private:
  absl::StatusOr<LocalJob> RunJob(const LocalOptions& daemon, v1::Suite suite) const {
    v1::JobSpec spec = spec_;
    spec.mutable_selection()->set_suite(std::max(suite, v1::SUITE_QUICK));
    return RunLocalJob(state_dir_, DaemonFlags(daemon), spec);
  }

  // A --deadline-scale at which the shortest deadline is still ample.
  double ScaleForHangs() const {
    const auto& cases = control_.plan.plan().cases();
    const uint32_t shortest =
        std::ranges::min(cases, {}, &v1::Case::deadline_seconds).deadline_seconds();
    return std::max(1.0, kHangMargin * control_.seconds) / std::max(shortest, 1U);
  }

  absl::StatusOr<Trial> Try(const v1::Fault& fault) const {
    if (std::optional<Trial> left_out = LeaveOut(fault, control_, suite_)) return *left_out;
    LocalOptions daemon = daemon_;
    daemon.inject = fault.name();
    if (Hangs(fault) && ScaleForHangs() < 1) {
      LocalOptions hurried = daemon;
      hurried.deadline_scale = absl::StrCat(ScaleForHangs());
      ASSIGN_OR_RETURN(const LocalJob job, RunJob(hurried, fault.suite()));
      Trial trial = JudgeTrial(fault, job, control_);
      if (trial.result() == Trial::RESULT_CAUGHT) return trial;
    }
    ASSIGN_OR_RETURN(const LocalJob job, RunJob(daemon, fault.suite()));
    return JudgeTrial(fault, job, control_);
  }

  void TryFaults() {
    for (size_t i = next_++; i < faults_.size(); i = next_++) {
      const absl::StatusOr<Trial> trial = Try(faults_[i]);
      const std::lock_guard lock(mutex_);
      error_.Update(trial.status());
      if (!error_.ok()) return;
      *report_.mutable_trials(i) = *trial;
      if (trial->result() == Trial::RESULT_CAUGHT) out_ << Line(*trial) << std::flush;
    }
  }

  void Conclude() {
    std::map<Trial::Result, int> counts;
    for (const Trial& trial : report_.trials()) ++counts[trial.result()];
    for (const Trial::Result result :
         {Trial::RESULT_LEFT_OUT, Trial::RESULT_UNSUPPORTED, Trial::RESULT_INCONCLUSIVE,
          Trial::RESULT_NEVER_FIRED, Trial::RESULT_MISSED}) {
      if (counts[result] > 0) out_ << "\n";
      for (const Trial& trial : report_.trials()) {
        if (trial.result() == result) out_ << Line(trial);
      }
    }
    const int caught = counts[Trial::RESULT_CAUGHT];
    const int missed = counts[Trial::RESULT_MISSED] + counts[Trial::RESULT_NEVER_FIRED];
    const int unjudged = counts[Trial::RESULT_INCONCLUSIVE];
    const int apart = counts[Trial::RESULT_LEFT_OUT] + counts[Trial::RESULT_UNSUPPORTED];
    const bool simulated = report_.host().runtime().platform() == v1::PLATFORM_SIMULATED;
    out_ << "\nCaught " << caught << " of " << Counted(caught + missed + unjudged, "fault")
         << (simulated ? " on the simulator" : "");
    if (apart > 0) out_ << "; " << apart << " more could not show here";
    out_ << ".\n";
    report_.set_exit_code(missed > 0                    ? kExitNonconformant
                          : unjudged > 0 || caught == 0 ? kExitInconclusive
                                                        : kExitConformant);
  }

  const std::filesystem::path state_dir_;
  const std::vector<v1::Fault> faults_;
  LocalOptions daemon_;
  v1::JobSpec spec_;
  v1::Suite suite_;
  unsigned jobs_ = 1;
  LocalJob control_;

  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;  // Guards the rest while faults are tried.
  std::ostream& out_;
  v1::Selftest report_;
  absl::Status error_;
};

}  // namespace

absl::StatusOr<int> SelftestCommand(const Options& options) {
  ASSIGN_OR_RETURN(std::vector<v1::Fault> faults, ChosenFaults(options.faults));
  if (options.explain) {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(faults.size());
    for (const v1::Fault& fault : faults) rows.push_back({fault.name(), fault.description()});
    std::cout << Table(std::move(rows));
    return 0;
  }
  RETURN_IF_ERROR(CheckReportPaths(options.reports));
  ASSIGN_OR_RETURN(std::filesystem::path state_dir, StateDir(options));
  ASSIGN_OR_RETURN(const v1::Selftest report,
                   Selftest(options, std::move(state_dir), std::move(faults)).Run());
  if (!options.reports.json.empty()) {
    std::string json;
    AppendJson(report, Defaults::kWrite, json);
    RETURN_IF_ERROR(WriteOutput(options.reports.json, json + "\n"));
  }
  return report.exit_code();
}

}  // namespace hipvet
