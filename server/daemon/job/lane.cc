#include "server/daemon/job/lane.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "server/daemon/log.h"

namespace hipvet::daemon {
namespace {

using Event = Child::Event;
using Standing = Control::Standing;

// Reading the log pauses the watch for workloads, so a job with many failures soon stops.
constexpr int kMaxKernelLogs = 16;
constexpr absl::Duration kKernelLogLimit = absl::Seconds(1);
// How long a stopped job waits to see its killed workers go.
constexpr absl::Duration kPartingWait = absl::Milliseconds(500);

bool IsEndOf(uint32_t index, const v1::WorkerReport& report) {
  const v1::Result& result = report.ended().result();
  return result.cases_size() == 1 && result.cases(0) == index &&
         v1::Outcome_IsValid(result.outcome()) && result.outcome() != v1::OUTCOME_UNSPECIFIED;
}

// Ordinals shift when a GPU falls off the bus, and could then name one that the job does not hold.
v1::Result JudgeLaunch(const Launch& launch, const v1::Runtime& first) {
  if (!launch.worker) {
    const std::string& message = launch.failure.message();
    v1::Result result = MakeResult(
        launch.outcome, "the runtime no longer starts: " + message.substr(0, message.find('\n')));
    result.mutable_evidence()->set_output(message);
    return result;
  }
  const auto address = [](const v1::Device& device) { return device.pci_address(); };
  if (!std::ranges::equal(launch.runtime.devices(), first.devices(), {}, address, address)) {
    return MakeResult(v1::OUTCOME_FAIL, "the runtime shows other GPUs than when the job began");
  }
  if (launch.runtime.version() != first.version() ||
      !std::ranges::equal(launch.runtime.libraries(), first.libraries())) {
    return MakeResult(v1::OUTCOME_ERROR, "the runtime was replaced during the job");
  }
  return MakeResult(v1::OUTCOME_PASS, "");
}

}  // namespace

absl::Duration OpenEndedDuration(const v1::JobSpec& spec) {
  const absl::Duration asked =
      absl::Seconds(spec.duration().seconds()) + absl::Nanoseconds(spec.duration().nanos());
  return asked > absl::ZeroDuration() ? asked : absl::Minutes(10);
}

absl::Duration CaseLimit(const Settings& settings, const v1::JobSpec& spec, const v1::Case& c,
                         size_t gpus) {
  absl::Duration limit = settings.Scaled(absl::Seconds(c.deadline_seconds()));
  // Whole-host cases go through every ordered pair, and their deadlines are set for eight GPUs.
  if (c.scope() == v1::SCOPE_HOST)
    limit *= std::max(1.0, static_cast<double>(gpus * (gpus - 1)) / (8 * 7));
  if (!c.open_ended()) return limit;
  // The case runs for as long as it was asked to, however short the deadlines are.
  const absl::Duration duration = OpenEndedDuration(spec);
  return limit + std::max(duration, settings.Scaled(duration));
}

std::optional<std::string> Workplace::Obstacle(uint32_t gpu) const {
  if (scorecards.at(gpu).start_failed()) return "worker/start did not pass";
  return control.Obstacle(gpu);
}

Lane::Lane(Workplace& place, std::unique_ptr<Child> worker)
    : place_(place), listener_(place.control), worker_(std::move(worker)) {}

void Lane::Run(const Assignment& assignment) {
  Cases cases(assignment.cases.begin(), assignment.cases.end());
  const uint32_t first_gpu = assignment.gpus[0];
  // Every GPU gets a worker, even if all the cases come later.
  while (!cases.empty() || !place_.scorecards.at(first_gpu).start) {
    Standings standings;
    bool shared = false;
    for (const uint32_t gpu : assignment.gpus) {
      standings[gpu] = place_.control.standing(gpu);
      shared = shared || standings[gpu] == Standing::kShared;
    }
    if (MustLeave()) Dismiss();
    if (const std::optional<std::string> obstacle = Obstacle(assignment)) {
      if (place_.control.stopped()) return;
      v1::Result result = MakeResult(v1::OUTCOME_NOT_RUN, *obstacle);
      result.mutable_cases()->Add(cases.begin(), cases.end());
      Place({place_.attempt, assignment.result}, result);
      return place_.recorder.Add(std::move(result));
    }
    SetAside(assignment, shared, cases);
    if (cases.empty() && place_.scorecards.at(first_gpu).start) return;
    if (!worker_ && !Hire(first_gpu)) continue;
    if (touched_.empty()) {
      home_ = first_gpu;
      cases.push_front(place_.start_case);
    }
    SendBatch(assignment, standings, cases);
    FollowBatch(assignment, cases);
    std::erase(cases, place_.start_case);
  }
}

std::optional<std::string> Lane::Obstacle(const Assignment& assignment) const {
  for (const uint32_t gpu : assignment.gpus) {
    if (std::optional<std::string> obstacle = place_.Obstacle(gpu)) return obstacle;
  }
  return place_.losses.at(assignment.result).GivenUp();
}

void Lane::SetAside(const Assignment& assignment, bool shared, Cases& cases) {
  const Losses& losses = place_.losses.at(assignment.result);
  std::erase_if(cases, [&](uint32_t index) {
    const v1::Case& c = place_.plan.cases(index);
    if (shared && c.measurement()) {
      Record(assignment.result, index,
             MakeResult(v1::OUTCOME_UNSUPPORTED, "a measurement needs a GPU that is not shared"));
      return true;
    }
    const std::optional<std::string> why = losses.GivenUpOn(c.name());
    if (why) Record(assignment.result, index, MakeResult(v1::OUTCOME_NOT_RUN, *why));
    return why.has_value();
  });
}

bool Lane::Hire(uint32_t gpu) {
  Launch launch = LaunchWorker(place_.machine, listener_);
  if (launch.fault_fired) place_.recorder.FaultFired();
  if (place_.control.stopped()) return false;
  v1::Result result = JudgeLaunch(launch, place_.runtime);
  if (result.outcome() == v1::OUTCOME_PASS) {
    worker_ = std::move(launch.worker);
    return true;
  }
  RecordLoss(gpu, place_.start_case, result.outcome());
  Record(gpu, place_.start_case, std::move(result));
  return false;
}

void Lane::SendBatch(const Assignment& assignment, const Standings& standings, const Cases& cases) {
  v1::WorkerCommand command;
  v1::WorkerCommand::Batch& batch = *command.mutable_batch();
  for (const uint32_t index : cases) {
    v1::WorkerCommand::PlannedCase& planned = *batch.add_cases();
    planned.set_index(index);
    planned.set_name(place_.plan.cases(index).name());
    planned.set_named(std::ranges::binary_search(place_.plan.named(), index));
  }
  for (const auto& [ordinal, standing] : standings) {
    batch.add_gpus(ordinal);
    if (standing == Standing::kShared) batch.set_shared(true);
    if (!touched_.emplace(ordinal, standing).second) continue;
    const JobGpu& gpu = place_.gpus.at(ordinal);
    place_.machine.quarantine.Watch(worker_->group(), gpu.pci_address);
    worker_->group()->KeepUntilGone(gpu.lock);
  }
  batch.set_seed(place_.spec.seed() + place_.attempt - 1);
  batch.set_drained(place_.spec.drained() && !batch.shared());
  batch.set_duration_milliseconds(absl::ToInt64Milliseconds(OpenEndedDuration(place_.spec)));
  batch.set_workers(assignment.workers);
  worker_->Send(command);
}

void Lane::FollowBatch(const Assignment& assignment, Cases& cases) {
  for (; worker_ && !cases.empty(); cases.pop_front()) {
    const uint32_t index = cases.front();
    const bool starting = index == place_.start_case;
    const Deadline deadline = After(Limit(index));
    v1::WorkerReport report;
    Event event = Next(report, deadline);
    if (event == Event::kMessage) {
      const bool began = report.has_began() && report.began() == index;
      event = began ? Next(report, deadline) : Event::kGarbage;
    }
    if (event == Event::kAlarm) return Dismiss();

    const bool ended = event == Event::kMessage && IsEndOf(index, report);
    v1::Result result = ended ? std::move(*report.mutable_ended()->mutable_result())
                              : Blame(*worker_, event, Limit(index));
    const v1::Outcome outcome = result.outcome();
    const bool lost = !ended || report.ended().spent();
    const bool leaves = lost || (starting && outcome != v1::OUTCOME_PASS);
    if (outcome == v1::OUTCOME_TIMEOUT &&
        std::ranges::count(touched_ | std::views::values, Standing::kShared) > 0) {
      result.set_outcome(v1::OUTCOME_ERROR);
      result.set_reason(result.reason() + ", on a shared GPU that may only be busy");
    }
    const std::optional<uint32_t> gpu = starting ? home_ : assignment.result;
    if (leaves) worker_->group()->Kill();
    Record(gpu, index, std::move(result));
    if (leaves) Dismiss();
    if (lost) RecordLoss(gpu, index, outcome);
  }
}

// kAlarm means that the worker must leave, or that `done` holds.
Event Lane::Next(v1::WorkerReport& report, Deadline deadline, absl::FunctionRef<bool()> done) {
  while (!MustLeave() && !done()) {
    const Event event = listener_.Receive(*worker_, report, deadline);
    if (event == Event::kMessage && report.has_fault_fired()) {
      place_.recorder.FaultFired();
      if (Clock::now() >= deadline) return Event::kDeadline;
    } else if (event != Event::kAlarm) {
      return event;
    }
  }
  return Event::kAlarm;
}

bool Lane::MustLeave() const {
  return std::ranges::any_of(touched_, [&](const auto& touched) {
    return place_.control.standing(touched.first) != touched.second;
  });
}

void Lane::WaitUntil(absl::FunctionRef<bool()> done) {
  if (worker_ && !touched_.empty()) {
    v1::WorkerReport report;
    const Event event = Next(report, Deadline::max(), done);
    if (event != Event::kAlarm) Record(home_, place_.exit_case, Blame(*worker_, event, {}));
    if (event != Event::kAlarm || MustLeave()) Dismiss();
  }
  while (!done()) listener_.Wait(Deadline::max());
}

void Lane::Finish() {
  if (touched_.empty()) return worker_.reset();
  const uint32_t index = place_.exit_case;
  worker_->CloseInput();
  v1::WorkerReport report;
  const Event event = Next(report, After(Limit(index)));
  if (event == Event::kAlarm) return Dismiss();
  const bool clean = event == Event::kGone && worker_->group()->exit()->clean;
  const v1::Result result =
      clean ? MakeResult(v1::OUTCOME_PASS, "") : Blame(*worker_, event, Limit(index));
  worker_->group()->Kill();
  Record(home_, index, result);
  Dismiss();
  if (!clean) RecordLoss(home_, index, result.outcome());
}

// The next worker must not meet this one's memory or kernels, so this waits until it is gone.
void Lane::Dismiss() {
  const std::unique_ptr<Child> worker = std::move(worker_);
  const Standings touched = std::exchange(touched_, {});
  Quarantine& quarantine = place_.machine.quarantine;
  worker->group()->Kill();
  const Deadline stuck = After(quarantine.grace());
  const Deadline parting = After(kPartingWait);
  while (!worker->group()->exit() && Clock::now() < stuck) {
    const bool stopped = place_.control.stopped().has_value();
    if (stopped && Clock::now() >= parting) return quarantine.Save();
    listener_.WaitFor(*worker->group(), stopped ? parting : stuck);
  }
  if (worker->group()->exit()) return;

  Log(Level::kError, "worker_unkillable", {{"pid", worker->group()->pid()}});
  quarantine.Save();
  for (const v1::Finding& finding : QuarantineFindings(quarantine)) {
    for (const auto& [gpu, standing] : touched) {
      if (finding.gpu() != place_.gpus.at(gpu).pci_address) continue;
      Heed(finding, gpu, place_.control, place_.recorder);
    }
  }
}

void Lane::Record(std::optional<uint32_t> gpu, uint32_t index, v1::Result result) {
  if (VerdictOf(result.outcome()) == v1::VERDICT_NONCONFORMANT &&
      place_.kernel_logs_read++ < kMaxKernelLogs) {
    const std::optional<v1::Aftermath> now = place_.guard.Look(listener_, kKernelLogLimit);
    if (now) *result.mutable_evidence()->mutable_kernel_log() = now->kernel_log();
  }
  result.clear_cases();
  result.add_cases(index);
  Place({place_.attempt, gpu}, result);
  if (index != place_.start_case && index != place_.exit_case) {
    return place_.recorder.Add(std::move(result));
  }
  // These have one outcome for all of a GPU's workers. A start that does not pass is its last.
  Scorecard& scorecard = place_.scorecards.at(*gpu);
  KeepWorst(std::move(result), index == place_.start_case ? scorecard.start : scorecard.exit);
  if (index == place_.start_case && scorecard.start_failed()) place_.recorder.Add(*scorecard.start);
}

void Lane::RecordLoss(std::optional<uint32_t> gpu, uint32_t index, v1::Outcome outcome) {
  const std::string& name = place_.plan.cases(index).name();
  Losses& losses = place_.losses.at(gpu);
  losses.Add(name, outcome);
  std::optional<std::string> why = losses.GivenUp();
  if (why && gpu) place_.control.Bar(*gpu, *why);
  if (!why && place_.plan.cases(index).scope() != v1::SCOPE_WORKER) why = losses.GivenUpOn(name);
  if (!why) return;
  place_.recorder.Add(MakeFinding("stopped_early", v1::VERDICT_INCONCLUSIVE, *why,
                                  gpu ? place_.gpus.at(*gpu).pci_address : ""));
}

absl::Duration Lane::Limit(uint32_t index) const {
  return CaseLimit(place_.machine.settings, place_.spec, place_.plan.cases(index), touched_.size());
}

}  // namespace hipvet::daemon
