#include "server/worker/test_worker.h"

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "common/catalog.h"
#include "common/plan.h"
#include "server/harness/worker_process.h"

namespace hipvet::test {
namespace {

bool Next(WorkerProcess& worker, v1::WorkerReport& report, Outcomes& outcomes) {
  while (worker.channel().Receive(report)) {
    outcomes.fault_fired = outcomes.fault_fired || report.fault_fired();
    if (!report.has_fault_fired() && !report.has_began()) return true;
  }
  return false;
}

std::unique_ptr<WorkerProcess> Start(const Machine& machine, Outcomes& outcomes) {
  std::unique_ptr<WorkerProcess> worker =
      WorkerProcess::Spawn("install/bin/hipvet-worker", machine.variables).value();
  v1::WorkerCommand command;
  v1::RuntimeOptions& runtime = *command.mutable_start()->mutable_runtime();
  runtime.set_platform(v1::PLATFORM_SIMULATED);
  runtime.set_simulated_gpus(machine.gpus);
  runtime.set_simulated_release(machine.release);
  runtime.set_simulated_wave_size(machine.wave_size);
  runtime.set_inject(machine.fault);
  worker->channel().Send(command);
  v1::WorkerReport report;
  CHECK(Next(*worker, report, outcomes) && report.has_ready()) << report;
  return worker;
}

}  // namespace

std::vector<std::string> Outcomes::With(v1::Outcome outcome) const {
  std::vector<std::string> cases;
  for (const auto& [name, result] : by_case) {
    if (result.outcome() == outcome)
      cases.push_back(absl::StrCat(name, ": ", result.reason(), " ", result.evidence()));
  }
  return cases;
}

Outcomes RunCases(const Machine& machine, const std::vector<std::string>& selectors,
                  v1::Suite suite) {
  v1::Selection selection;
  selection.set_suite(suite);
  selection.mutable_selectors()->Add(selectors.begin(), selectors.end());
  const v1::Plan plan = ResolvePlan(BuiltInCatalog(), selection).value();
  Outcomes outcomes;
  std::unique_ptr<WorkerProcess> worker;
  for (int index = 0; index < plan.cases_size(); ++index) {
    const v1::Case& planned = plan.cases(index);
    if (planned.name() == kWorkerExit) continue;
    if (worker == nullptr) worker = Start(machine, outcomes);
    v1::WorkerCommand command;
    v1::WorkerCommand::Batch& batch = *command.mutable_batch();
    batch.add_cases()->set_name(planned.name());
    batch.mutable_cases(0)->set_named(std::ranges::count(plan.named(), index) > 0);
    batch.set_seed(1);
    batch.set_duration_milliseconds(100);
    for (int gpu = planned.scope() == v1::SCOPE_HOST ? 0 : machine.gpus - 1; gpu < machine.gpus;
         ++gpu)
      batch.add_gpus(gpu);
    worker->channel().Send(command);
    v1::WorkerReport report;
    const bool alive = Next(*worker, report, outcomes);
    v1::Result& result = outcomes.by_case[std::string(planned.name())] = report.ended().result();
    if (!alive) result.set_outcome(v1::OUTCOME_CRASH);
    if (!alive || report.ended().spent()) worker = nullptr;
  }
  if (worker != nullptr) CHECK_EQ(worker->Finish(), 0);
  return outcomes;
}

}  // namespace hipvet::test
