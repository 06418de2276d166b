#include "server/daemon/job/survey.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "hipvet/v1/worker.pb.h"
#include "server/daemon/job/ledger.h"
#include "server/host/assessment.h"

namespace hipvet::daemon {
namespace {

using Event = Child::Event;

bool AnyStuckIn(Quarantine& quarantine, std::string_view place) {
  return std::ranges::count(quarantine.List(), place, &Quarantine::Stuck::place) > 0;
}

bool HasOrderedDevices(const v1::Runtime& runtime) {
  uint32_t next = 0;
  for (const v1::Device& device : runtime.devices()) {
    if (device.ordinal() != next++) return false;
  }
  return next > 0;
}

std::string Misbehaviour(Child& child, Event event) {
  if (event == Event::kDeadline) return "did not answer in time";
  if (event == Event::kGone) return child.group()->exit()->description;
  return "sent something that makes no sense";
}

v1::Finding ProbeFailure(std::string_view what) {
  return MakeFinding(
      "probe_failed", v1::VERDICT_INCONCLUSIVE,
      absl::StrCat("the host's facts and its GPUs' users are unknown: hipvet-probe ", what));
}

void StartProbe(const Machine& machine, Survey& survey) {
  // Another would only get stuck beside it.
  if (AnyStuckIn(machine.quarantine, Quarantine::kProbe)) {
    survey.findings.push_back(ProbeFailure("is stuck from earlier, and cannot be killed"));
    return;
  }
  absl::StatusOr<std::unique_ptr<Child>> probe = Child::Spawn(machine.settings.probe_program);
  if (!probe.ok()) {
    survey.findings.push_back(ProbeFailure(absl::StrCat("failed: ", probe.status().message())));
    return;
  }
  survey.probe = *std::move(probe);
  machine.quarantine.Watch(survey.probe->group(), Quarantine::kProbe);
  v1::ProbeCommand command;
  v1::ProbeCommand::Start& start = *command.mutable_start();
  start.set_platform(machine.settings.runtime.platform());
  start.set_simulated_gpus(machine.settings.runtime.simulated_gpus());
  start.set_simulated_driver(machine.settings.simulated_driver);
  start.set_simulated_firmware(machine.settings.simulated_firmware);
  survey.probe->Send(command);
}

v1::ProbeReport AwaitProbe(Survey& survey, Control::Listener& listener,
                           v1::ProbeReport::ReportCase wanted, Deadline deadline) {
  if (!survey.probe) return {};
  v1::ProbeReport report;
  const Event event = listener.ReceiveUnlessStopped(*survey.probe, report, deadline);
  if (event == Event::kMessage && report.report_case() == wanted) return report;
  if (event != Event::kAlarm) survey.findings.push_back(daemon::ProbeFailure(*survey.probe, event));
  survey.probe.reset();
  return {};
}

}  // namespace

v1::Result Blame(Child& worker, Event event, absl::Duration limit) {
  v1::Result result = MakeResult(v1::OUTCOME_CRASH, "the worker " + Misbehaviour(worker, event));
  if (event == Event::kDeadline) {
    result = MakeResult(v1::OUTCOME_TIMEOUT,
                        "the worker missed its deadline of " + absl::FormatDuration(limit));
  } else if (event == Event::kGone && worker.group()->exit()->out_of_memory) {
    result.set_outcome(v1::OUTCOME_ERROR);
  }
  result.mutable_evidence()->set_output(worker.Output());
  return result;
}

Launch LaunchWorker(const Machine& machine, Control::Listener& listener) {
  const Settings& settings = machine.settings;
  Launch launch;
  const auto fail = [&](v1::Outcome outcome, std::string_view message) {
    launch.outcome = outcome;
    launch.failure.set_stage(outcome == v1::OUTCOME_ERROR ? v1::StartFailure::STAGE_CONFIGURATION
                                                          : v1::StartFailure::STAGE_ABORTED);
    launch.failure.set_platform(settings.runtime.platform());
    launch.failure.set_message(message);
    return std::move(launch);
  };
  absl::StatusOr<std::unique_ptr<Child>> spawned = Child::Spawn(settings.worker_program);
  if (!spawned.ok()) return fail(v1::OUTCOME_ERROR, spawned.status().message());
  Child& worker = **spawned;
  machine.quarantine.Watch(worker.group(), Quarantine::kAllGpus);

  v1::WorkerCommand command;
  *command.mutable_start()->mutable_runtime() = settings.runtime;
  command.mutable_start()->set_cache_directory(settings.cache_dir.native());
  command.mutable_start()->set_deadline_scale(settings.deadline_scale);
  worker.Send(command);

  const Deadline deadline = After(machine.StartUpLimit());
  v1::WorkerReport report;
  Event event = listener.ReceiveUnlessStopped(worker, report, deadline);
  if (event == Event::kMessage && report.has_fault_fired()) {
    launch.fault_fired = true;
    event = listener.ReceiveUnlessStopped(worker, report, deadline);
  }
  if (event == Event::kAlarm) return fail(v1::OUTCOME_NOT_RUN, "the job was stopped");
  if (event == Event::kMessage && HasOrderedDevices(report.ready())) {
    launch.runtime = report.ready();
    launch.worker = *std::move(spawned);
    return launch;
  }
  if (event == Event::kMessage && report.has_start_failure()) {
    launch.failure = report.start_failure();
    const bool ours = launch.failure.stage() == v1::StartFailure::STAGE_CONFIGURATION;
    launch.outcome = ours ? v1::OUTCOME_ERROR : v1::OUTCOME_FAIL;
    return launch;
  }
  const v1::Result blame = Blame(worker, event, machine.StartUpLimit());
  const std::string_view output = absl::StripAsciiWhitespace(blame.evidence().output());
  return fail(blame.outcome(), absl::StrCat(blame.reason(), output.empty() ? "" : ": ", output));
}

Survey TakeSurvey(const Machine& machine, Control::Listener& listener) {
  Survey survey;
  const Deadline deadline = After(machine.StartUpLimit());
  StartProbe(machine, survey);
  const bool wedged = AnyStuckIn(machine.quarantine, Quarantine::kAllGpus);
  Launch launch = wedged ? Launch() : LaunchWorker(machine, listener);
  const v1::ProbeReport report = AwaitProbe(survey, listener, v1::ProbeReport::kFacts, deadline);
  const v1::HostFacts& facts = report.facts();

  // Without facts a count of GPUs would be zero, which is not known to be wrong.
  const uint32_t expected = report.has_facts() ? machine.settings.expected_gpus : 0;
  host::Assessment assessment = launch.worker ? host::Assess(facts, launch.runtime, expected)
                                              : host::Assess(facts, launch.failure, expected);
  if (wedged) assessment.findings.clear();  // The runtime was not tried.
  if (launch.failure.stage() == v1::StartFailure::STAGE_ABORTED && !assessment.findings.empty() &&
      assessment.findings[0].verdict() == v1::VERDICT_NONCONFORMANT) {
    survey.aborted_start = MakeResult(launch.outcome, assessment.findings[0].message());
  }
  survey.findings.insert(survey.findings.begin(), assessment.findings.begin(),
                         assessment.findings.end());
  std::ranges::move(QuarantineFindings(machine.quarantine), std::back_inserter(survey.findings));
  survey.host = std::move(assessment.host);
  survey.worker = std::move(launch.worker);
  survey.fault_fired = launch.fault_fired;
  return survey;
}

std::optional<v1::GpuUsers> Survey::ListUsers(const Machine& machine, Control::Listener& listener,
                                              const std::vector<std::string>& pci_addresses) {
  if (pci_addresses.empty()) return v1::GpuUsers();
  v1::ProbeCommand command;
  command.mutable_list_users()->mutable_pci_addresses()->Add(pci_addresses.begin(),
                                                             pci_addresses.end());
  if (probe) probe->Send(command);
  const v1::ProbeReport report =
      AwaitProbe(*this, listener, v1::ProbeReport::kUsers, After(machine.StartUpLimit()));
  if (!report.has_users()) return std::nullopt;
  host::AddUsers(report.users(), host);
  return report.users();
}

v1::Finding ProbeFailure(Child& probe, Event event) {
  return ProbeFailure(Misbehaviour(probe, event));
}

std::vector<v1::Finding> QuarantineFindings(Quarantine& quarantine) {
  std::vector<v1::Finding> findings;
  for (const auto& [pid, place] : quarantine.List()) {
    if (place == Quarantine::kProbe) continue;
    const bool all = place == Quarantine::kAllGpus;
    findings.push_back(MakeFinding(
        "gpu_quarantined", v1::VERDICT_NONCONFORMANT,
        absl::StrCat(all ? "every GPU" : "GPU " + place, " is quarantined: worker ", pid,
                     " cannot be killed; if it never ends, reset the GPU or reboot"),
        all ? "" : place));
  }
  return findings;
}

std::optional<v1::Finding> SimulationFinding(const Settings& settings, bool allowed) {
  const v1::RuntimeOptions& runtime = settings.runtime;
  const bool simulated = runtime.platform() == v1::PLATFORM_SIMULATED;
  if (!simulated && runtime.inject().empty()) return std::nullopt;
  std::string message = simulated ? "the runtime is simulated" : "the runtime is real";
  if (!runtime.inject().empty()) {
    absl::StrAppend(&message, ", with the fault ", runtime.inject(), " injected");
  }
  if (!allowed) absl::StrAppend(&message, ", which conforms only with --allow-simulated");
  return MakeFinding("simulated", allowed ? v1::VERDICT_CONFORMANT : v1::VERDICT_INCONCLUSIVE,
                     message);
}

}  // namespace hipvet::daemon
