// hipvet-worker: loads a GPU runtime and runs the cases that it is sent. See worker.proto.
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "hipvet/v1/worker.pb.h"
#include "server/harness/channel.h"
#include "server/harness/outcome.h"
#include "server/harness/scenario.h"
#include "server/harness/session.h"
#include "server/hip/faults/fault.h"

namespace hipvet {
namespace {

// Never destroyed: a fault may fire, and the runtime may read a kernel image, while exiting.
Channel& Daemon() {
  static absl::NoDestructor<Channel> channel(Channel::kWorkerDescriptor);
  return *channel;
}

void ReportFault() {
  static std::once_flag once;
  std::call_once(once, [] {
    v1::WorkerReport report;
    report.set_fault_fired(true);
    Daemon().Send(report);
  });
}

// A crash is an ordinary result here, so it must cost the host nothing: no core file of many GiB,
// and if memory runs out, this process goes before any workload does.
void BeDisposable() {
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  std::signal(SIGPIPE, SIG_IGN);
}

Conditions ConditionsOf(const v1::WorkerCommand::Batch& batch) {
  return {.gpus = {batch.gpus().begin(), batch.gpus().end()},
          .seed = batch.seed(),
          .drained = batch.drained(),
          .shared = batch.shared(),
          .duration = absl::Milliseconds(batch.duration_milliseconds()),
          .workers = std::max<int>(batch.workers(), 1)};
}

void RunBatch(Session& session, const v1::WorkerCommand::Batch& batch) {
  const Conditions conditions = ConditionsOf(batch);
  faults::attempt_seed = batch.seed();
  for (const v1::WorkerCommand::PlannedCase& planned : batch.cases()) {
    v1::WorkerReport report;
    report.set_began(planned.index());
    if (!Daemon().Send(report)) return;
    v1::Result& result = *report.mutable_ended()->mutable_result();
    if (const Case* found = FindCase(planned.name());
        found != nullptr && !conditions.gpus.empty()) {
      report.mutable_ended()->set_spent(
          !Trial(session, *found, conditions, planned.named(), result).Run());
    } else {
      result =
          ResultOf(CannotJudge("the worker is of another release than hipvetd: restart hipvetd"));
    }
    result.add_cases(planned.index());
    Daemon().Send(report);
    if (report.ended().spent()) std::_Exit(0);
  }
}

void Serve(const v1::WorkerCommand::Start& start) {
  const std::string fault_name(start.runtime().inject());
  std::variant<LoadedRuntime, v1::StartFailure> loaded = LoadRuntime(start.runtime(), [&] {
    return fault_name.empty() ? absl::OkStatus() : faults::Inject(fault_name, ReportFault);
  });
  v1::WorkerReport report;
  if (const auto* failure = std::get_if<v1::StartFailure>(&loaded)) {
    *report.mutable_start_failure() = *failure;
    Daemon().Send(report);
    return;
  }
  auto& runtime = std::get<LoadedRuntime>(loaded);
  runtime.description.set_injected_fault(fault_name);
  *report.mutable_ready() = runtime.description;
  Daemon().Send(report);

  static absl::NoDestructor<Session> session(start, std::move(runtime), ReportFault);
  for (v1::WorkerCommand command; Daemon().Receive(command);) RunBatch(*session, command.batch());
}

}  // namespace
}  // namespace hipvet

int main() {
  struct stat socket{};
  hipvet::v1::WorkerCommand command;
  if (fstat(hipvet::Channel::kWorkerDescriptor, &socket) != 0 || !S_ISSOCK(socket.st_mode) ||
      !hipvet::Daemon().Receive(command)) {
    std::cerr << "hipvet-worker is started by hipvetd. Try: hipvet run --local\n";
    return 2;
  }
  hipvet::BeDisposable();
  hipvet::Serve(command.start());
  return 0;
}
