#include "server/harness/child.h"

#include "server/harness/outcome.h"
#include "server/harness/session.h"
#include "server/harness/worker_process.h"
#include "server/host/oom_watch.h"

namespace hipvet {
namespace {

struct Child {
  host::OomWatch oom_watch;
  std::unique_ptr<WorkerProcess> process;

  Channel& channel() const { return process->channel(); }
};

std::vector<std::string> Identities(const v1::Runtime& runtime) {
  std::vector<std::string> identities;
  for (const v1::Device& device : runtime.devices()) {
    identities.push_back(absl::StrCat(device.pci_address(), "/", device.uuid()));
  }
  return identities;
}

absl::Status Died(const Child& child, int wait_status) {
  if (WIFSIGNALED(wait_status) && child.oom_watch.Explains(WTERMSIG(wait_status))) {
    return CannotJudge(absl::StrCat("a child process ", host::OomWatch::kDescription));
  }
  return StatusOf(
      v1::OUTCOME_CRASH,
      WIFSIGNALED(wait_status)
          ? absl::StrCat("a child process died of signal ", WTERMSIG(wait_status))
          : absl::StrCat("a child process exited with status ", WEXITSTATUS(wait_status)),
      {});
}

absl::StatusOr<Child> Start(const Trial& t, const std::map<std::string, std::string>& variables) {
  Child child;
  // This very file, even if an upgrade has since replaced it.
  ASSIGN_OR_RETURN(child.process, WorkerProcess::Spawn("/proc/self/exe", variables));
  v1::WorkerCommand command;
  *command.mutable_start() = t.session().start();
  child.channel().Send(command);
  return child;
}

// The next report that is not a mere notice.
absl::StatusOr<v1::WorkerReport> Next(const Trial& t, const Child& child) {
  for (v1::WorkerReport report; child.channel().Receive(report);) {
    if (report.has_fault_fired()) t.session().NoteFault();
    if (!report.has_fault_fired() && !report.has_began()) return report;
  }
  return Died(child, child.process->Finish());
}

absl::Status Finish(const Child& child) {
  const int wait_status = child.process->Finish();
  return wait_status == 0 ? absl::OkStatus() : Died(child, wait_status);
}

absl::Status NoRuntime(const v1::StartFailure& failure) {
  const std::string reason =
      absl::StrCat("the runtime does not start in a child process: ", failure.message());
  const bool ours = failure.stage() == v1::StartFailure::STAGE_CONFIGURATION;
  return ours ? CannotJudge(reason) : Failure(reason);
}

}  // namespace

std::vector<std::string> OwnDevices(const Trial& t) { return Identities(t.session().runtime()); }

absl::StatusOr<std::vector<std::string>> DevicesOfChild(
    const Trial& t, const std::map<std::string, std::string>& variables) {
  ASSIGN_OR_RETURN(const Child child, Start(t, variables));
  ASSIGN_OR_RETURN(const v1::WorkerReport report, Next(t, child));
  if (!report.has_ready() && report.start_failure().hip_error() != hipErrorNoDevice) {
    return NoRuntime(report.start_failure());
  }
  RETURN_IF_ERROR(Finish(child));
  return Identities(report.ready());
}

absl::Status RunInChildren(Trial& t, int count, std::string_view case_name,
                           const std::vector<int>& gpus,
                           absl::FunctionRef<absl::Status()> meanwhile) {
  for (const int gpu : gpus) {
    if (t.On(gpu).properties().computeMode != 0)
      return Unsupported("the GPU admits only one process");
  }
  if (t.conditions().shared)
    return Unsupported("more processes would take too much of a shared GPU");
  std::vector<Child> children(count);
  for (Child& child : children) {
    ASSIGN_OR_RETURN(child, Start(t, {}));
  }
  v1::WorkerCommand command;
  v1::WorkerCommand::Batch& batch = *command.mutable_batch();
  batch.add_cases()->set_name(case_name);
  batch.mutable_gpus()->Add(gpus.begin(), gpus.end());
  batch.set_workers(t.conditions().workers * (count + 1));
  for (const Child& child : children) {
    ASSIGN_OR_RETURN(const v1::WorkerReport report, Next(t, child));
    if (!report.has_ready()) return NoRuntime(report.start_failure());
    batch.set_seed(t.Random());
    child.channel().Send(command);
  }
  RETURN_IF_ERROR(meanwhile());
  for (const Child& child : children) {
    ASSIGN_OR_RETURN(const v1::WorkerReport report, Next(t, child));
    const v1::Result& result = report.ended().result();
    CountCheck();
    RETURN_IF_ERROR(StatusOf(result.outcome(),
                             absl::StrCat("in a child process: ", result.reason()),
                             result.evidence()));
    child.channel().StopSending();
  }
  for (const Child& child : children) RETURN_IF_ERROR(Finish(child));
  return absl::OkStatus();
}

}  // namespace hipvet
