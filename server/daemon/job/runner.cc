#include "server/daemon/job/runner.h"

#include <algorithm>
#include <thread>

#include "common/plan.h"
#include "server/daemon/job/lane.h"
#include "server/host/assessment.h"

namespace hipvet::daemon {
namespace {

using CasesByScope = std::map<v1::Scope, std::vector<uint32_t>>;

uint32_t IndexOf(const v1::Plan& plan, std::string_view name) {
  return std::ranges::find(plan.cases(), name, &v1::Case::name) - plan.cases().begin();
}

std::vector<uint32_t> UsableGpus(const Workplace& place) {
  std::vector<uint32_t> usable;
  for (const auto& [ordinal, gpu] : place.gpus) {
    if (!place.Obstacle(ordinal)) usable.push_back(ordinal);
  }
  return usable;
}

// Workers that did not get as far have no outcome of their own for starting or exiting.
void SettleScorecards(Workplace& place) {
  for (const auto& [gpu, scorecard] : place.scorecards) {
    const auto settle = [&](uint32_t index, const std::optional<v1::Result>& worst) {
      v1::Result result = worst.value_or(MakeResult(
          v1::OUTCOME_NOT_RUN, place.Obstacle(gpu).value_or("the last worker was lost")));
      if (!worst) result.add_cases(index);
      Place({place.attempt, gpu}, result);
      place.recorder.Add(std::move(result));
    };
    if (!scorecard.start_failed()) settle(place.start_case, scorecard.start);
    settle(place.exit_case, scorecard.exit);
  }
}

void RunAttempt(Workplace& place, const CasesByScope& cases, std::unique_ptr<Child> worker) {
  for (const auto& [ordinal, gpu] : place.gpus) place.scorecards[ordinal] = {};
  const std::vector<uint32_t> usable = UsableGpus(place);
  const uint32_t first_gpu = usable.empty() ? place.gpus.begin()->first : usable[0];
  const auto side_by_side = [&](uint32_t gpu) {
    return Assignment{cases.at(v1::SCOPE_GPU), {gpu}, gpu, static_cast<uint32_t>(usable.size())};
  };

  Lane first(place, std::move(worker));
  std::atomic<size_t> others_left = place.gpus.size() - 1;
  std::vector<std::jthread> others;
  for (const auto& [ordinal, gpu] : place.gpus) {
    if (ordinal == first_gpu) continue;
    others.emplace_back([&, ordinal] {
      Lane lane(place, nullptr);
      lane.Run(side_by_side(ordinal));
      lane.Finish();
      --others_left;
      place.control.WakeListeners();
    });
  }
  first.Run(side_by_side(first_gpu));
  if (cases.at(v1::SCOPE_HOST).empty() && cases.at(v1::SCOPE_GPU_ALONE).empty()) first.Finish();
  first.WaitUntil([&] { return others_left == 0; });
  others.clear();

  // With no GPU left, the first one's obstacle is given as the reason.
  std::vector<uint32_t> held = UsableGpus(place);
  if (held.empty()) held = {first_gpu};
  first.Run({cases.at(v1::SCOPE_HOST), held, std::nullopt});
  for (const auto& [ordinal, gpu] : place.gpus) {
    first.Run({cases.at(v1::SCOPE_GPU_ALONE), {ordinal}, ordinal});
  }
  first.Finish();
  SettleScorecards(place);
}

void RunAttempts(Workplace& place, Claim& claim) {
  CasesByScope cases = {{v1::SCOPE_GPU, {}}, {v1::SCOPE_HOST, {}}, {v1::SCOPE_GPU_ALONE, {}}};
  for (int i = 0; i < place.plan.cases_size(); ++i) cases[place.plan.cases(i).scope()].push_back(i);
  place.start_case = IndexOf(place.plan, kWorkerStart);
  place.exit_case = IndexOf(place.plan, kWorkerExit);
  place.losses[std::nullopt] = {};
  for (const JobGpu& gpu : claim.gpus) {
    place.gpus[gpu.ordinal] = gpu;
    place.losses[gpu.ordinal] = {};
  }
  for (; place.attempt <= Attempts(place.spec) && !place.control.stopped(); ++place.attempt) {
    RunAttempt(place, cases, std::move(claim.survey.worker));
  }
}

void RecordStart(const Machine& machine, const v1::JobSpec& spec, const Claim& claim,
                 Control& control, Recorder& recorder) {
  std::vector<uint32_t> ordinals(claim.gpus.size());
  std::ranges::transform(claim.gpus, ordinals.begin(), &JobGpu::ordinal);
  recorder.Started(claim.survey.host, ordinals);
  if (claim.survey.fault_fired) recorder.FaultFired();
  for (const v1::Finding& finding : claim.survey.findings) recorder.Add(finding);
  for (const auto& [gpu, obstacle] : claim.obstacles) Heed(obstacle, gpu, control, recorder);
  if (const auto finding = SimulationFinding(machine.settings, spec.allow_simulated())) {
    recorder.Add(*finding);
  }
}

}  // namespace

void RunJob(const Machine& machine, const v1::JobSpec& spec, const v1::Plan& plan, Control& control,
            Recorder& recorder) {
  Control::Listener listener(control);
  std::optional<Claim> claim = ClaimGpus(machine, spec, recorder, listener);
  if (!claim) return;
  RecordStart(machine, spec, *claim, control, recorder);
  if (std::optional<v1::Result> start = claim->survey.aborted_start) {
    start->add_cases(IndexOf(plan, kWorkerStart));
    Place({}, *start);
    recorder.Add(*std::move(start));
  }
  // A case may take the host down, so the journal learns first that cases are running.
  if (claim->gpus.empty() || !recorder.Commit().ok()) return;

  const v1::Host& host = claim->survey.host;
  Guard guard(std::move(claim->survey.probe), claim->gpus, spec, control, recorder);
  Workplace place{machine, spec, plan, host.runtime(), control, recorder, guard};
  RunAttempts(place, *claim);

  const absl::Duration limit = control.stopped() ? absl::Seconds(1) : machine.StartUpLimit();
  if (const std::optional<v1::Aftermath> aftermath = guard.Look(listener, limit)) {
    const host::Assessment after = host::AssessAftermath(host, *aftermath);
    recorder.SetFinalGpus(after.host.gpus());
    for (const v1::Finding& finding : after.findings) recorder.Add(finding);
  } else if (!guard.failed() && !control.stopped()) {
    recorder.Add(MakeFinding("probe_failed", v1::VERDICT_INCONCLUSIVE,
                             "new GPU errors are unknown: hipvet-probe did not answer in time"));
  }
  for (const v1::Finding& finding : QuarantineFindings(machine.quarantine)) recorder.Add(finding);
}

absl::Duration JobTimeout(const Settings& settings, const v1::JobSpec& spec, const v1::Plan& plan) {
  const absl::Duration asked =
      absl::Seconds(spec.timeout().seconds()) + absl::Nanoseconds(spec.timeout().nanos());
  if (asked > absl::ZeroDuration()) return asked;
  const int64_t open_ended = std::ranges::count_if(plan.cases(), &v1::Case::open_ended);
  const absl::Duration all =
      (absl::Hours(1) + OpenEndedDuration(spec) * open_ended) * Attempts(spec);
  return std::max(all, settings.Scaled(all));
}

}  // namespace hipvet::daemon
