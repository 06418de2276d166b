#include "client/cli/trial.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/fleet/fan_out.h"
#include "client/fleet/local_daemon.h"
#include "client/fleet/new_run.h"
#include "common/status_macros.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

using Trial = v1::Selftest::Trial;

struct FaultWatcher final : Observer {
  void OnEvent(size_t, const v1::Plan&, const v1::Event& event) override {
    if (event.has_ended()) fired = event.ended().fault_fired();
  }
  bool fired = false;
};

std::string_view NameOfCase(const LocalJob& job, uint32_t index) {
  const v1::Plan& plan = job.plan.plan();
  return std::cmp_less(index, plan.cases_size()) ? plan.cases(index).name() : std::string_view("?");
}

const v1::Result* FirstResult(const LocalJob& job, v1::Verdict verdict) {
  for (const v1::Result& result : job.record.results()) {
    if (VerdictOf(result.outcome()) == verdict && !result.cases().empty()) return &result;
  }
  return nullptr;
}

Trial NewTrial(const v1::Fault& fault, Trial::Result result, std::string_view reason) {
  Trial trial;
  trial.set_fault(fault.name());
  trial.set_description(fault.description());
  trial.set_result(result);
  trial.set_reason(reason);
  return trial;
}

bool Hidden(const v1::Fault& fault, const LocalJob& control) {
  return !fault.hidden_by().empty() &&
         std::ranges::any_of(control.record.results(), [&](const v1::Result& result) {
           return result.outcome() == v1::OUTCOME_UNSUPPORTED &&
                  result.reason() == fault.hidden_by();
         });
}

}  // namespace

absl::StatusOr<LocalJob> RunLocalJob(const std::filesystem::path& state_dir,
                                     const std::vector<std::string>& daemon_flags,
                                     const v1::JobSpec& spec) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const auto daemon, LocalDaemon::Start(state_dir, daemon_flags));
  NewRun run{.hosts = LocalHost()};
  run.header.mutable_run()->set_id("selftest");
  *run.header.mutable_run()->mutable_spec() = spec;
  RETURN_IF_ERROR(Complete(run));
  ASSIGN_OR_RETURN(const std::unique_ptr<RunFile> file, CreateRun("", run));
  FaultWatcher watcher;
  FanOutOptions options{.network = {.connect_timeout = kLocalTimeout},
                        .reconnect_timeout = absl::ZeroDuration(),
                        .observers = {&watcher}};
  ASSIGN_OR_RETURN(options.local_daemon, daemon->WaitUntilReady());
  RETURN_IF_ERROR(FanOut(*file, options));

  LocalJob job{.verdict = file->hosts()[0].verdict(),
               .fault_fired = watcher.fired,
               .seconds = absl::ToDoubleSeconds(absl::Now() - start)};
  RETURN_IF_ERROR(file->Load(0, job.record));
  if (const v1::RunPlan* plan = file->FindPlan(job.record.job().plan_hash())) job.plan = *plan;
  return job;
}

std::optional<Trial> LeaveOut(const v1::Fault& fault, const LocalJob& control, v1::Suite suite) {
  const v1::Runtime& runtime = control.record.host().runtime();
  if (fault.suite() > suite)
    return NewTrial(fault, Trial::RESULT_LEFT_OUT, "takes a larger --suite");
  if (fault.simulator_only() && runtime.platform() != v1::PLATFORM_SIMULATED) {
    return NewTrial(fault, Trial::RESULT_LEFT_OUT, "exists only in the simulator");
  }
  if (std::cmp_greater(fault.min_gpus(), runtime.devices_size())) {
    return NewTrial(fault, Trial::RESULT_LEFT_OUT,
                    absl::StrCat("takes ", fault.min_gpus(), " GPUs"));
  }
  return std::nullopt;
}

Trial JudgeTrial(const v1::Fault& fault, const LocalJob& job, const LocalJob& control) {
  Trial trial;
  const v1::Result* failure = FirstResult(job, v1::VERDICT_NONCONFORMANT);
  if (failure != nullptr && job.fault_fired) {
    trial = NewTrial(fault, Trial::RESULT_CAUGHT, failure->reason());
    trial.set_case_name(NameOfCase(job, failure->cases(0)));
    trial.set_outcome(failure->outcome());
  } else if (failure != nullptr) {
    trial = NewTrial(fault, Trial::RESULT_NEVER_FIRED, "and yet " + WhyNotConformant(job));
  } else if (job.verdict != v1::VERDICT_CONFORMANT) {
    // A fault that acted and only made cases inconclusive would still not stop a rollout.
    trial = NewTrial(fault, job.fault_fired ? Trial::RESULT_MISSED : Trial::RESULT_INCONCLUSIVE,
                     WhyNotConformant(job));
  } else if (job.fault_fired) {
    trial = NewTrial(fault, Trial::RESULT_MISSED, "it acted, and every case passed");
  } else if (Hidden(fault, control)) {
    trial = NewTrial(fault, Trial::RESULT_UNSUPPORTED, fault.hidden_by());
  } else {
    trial = NewTrial(fault, Trial::RESULT_NEVER_FIRED, "no case made it act");
  }
  trial.set_seconds(job.seconds);
  return trial;
}

std::string WhyNotConformant(const LocalJob& job) {
  for (const v1::Verdict verdict : {v1::VERDICT_NONCONFORMANT, v1::VERDICT_INCONCLUSIVE}) {
    for (const v1::Finding& finding : job.record.findings()) {
      if (finding.verdict() == verdict) return finding.message();
    }
    if (const v1::Result* result = FirstResult(job, verdict)) {
      return absl::StrCat(NameOfCase(job, result->cases(0)), ": ", Name(result->outcome()), ": ",
                          result->reason());
    }
  }
  return "nothing passed";
}

}  // namespace hipvet
