#include "server/daemon/job/guard.h"

namespace hipvet::daemon {

Guard::Guard(std::unique_ptr<Child> probe, const std::vector<JobGpu>& gpus, const v1::JobSpec& spec,
             Control& control, Recorder& recorder)
    : probe_(std::move(probe)),
      gpus_(gpus),
      spec_(spec),
      control_(control),
      recorder_(recorder),
      failed_(probe_ == nullptr) {
  if (probe_) thread_ = std::jthread([this] { Listen(); });
}

Guard::~Guard() {
  done_ = true;
  control_.WakeListeners();
}

void Guard::Watch() {
  v1::ProbeCommand command;
  for (const JobGpu& gpu : gpus_) {
    if (gpu.lock) command.mutable_watch_users()->add_pci_addresses(gpu.pci_address);
  }
  if (command.has_watch_users()) probe_->Send(command);
}

void Guard::Judge(const std::optional<v1::GpuUsers>& users) {
  for (const JobGpu& gpu : gpus_) {
    const std::optional<v1::Finding> obstacle =
        users ? JudgeUsers(spec_, *users, gpu) : JudgeUnknownUsers(spec_, gpu);
    if (obstacle && gpu.lock) Heed(*obstacle, gpu.ordinal, control_, recorder_);
  }
}

void Guard::Listen() {
  Control::Listener listener(control_);
  Watch();
  for (uint64_t asked = 0; !done_;) {
    if (asked == looks_answered_ && asked < looks_wanted_) {
      asked = looks_wanted_;
      v1::ProbeCommand command;
      command.set_finish(true);
      probe_->Send(command);
      Watch();
    }
    v1::ProbeReport report;
    const Child::Event event = listener.Receive(*probe_, report, Deadline::max());
    if (event == Child::Event::kAlarm) continue;
    if (event == Child::Event::kMessage && report.has_changed_users()) {
      Judge(report.changed_users());
    } else if (event == Child::Event::kMessage && report.has_aftermath()) {
      const std::lock_guard lock(mutex_);
      aftermath_ = report.aftermath();
      looks_answered_ = asked;
      control_.WakeListeners();
    } else {
      recorder_.Add(ProbeFailure(*probe_, event));
      Judge(std::nullopt);
      failed_ = true;
      control_.WakeListeners();
      return;
    }
  }
}

std::optional<v1::Aftermath> Guard::Look(Control::Listener& listener, absl::Duration limit) {
  const uint64_t look = ++looks_wanted_;
  control_.WakeListeners();
  const Deadline deadline = After(limit);
  while (looks_answered_ < look) {
    const std::optional<EarlyEnd> end = control_.stopped();
    if (failed_ || Clock::now() >= deadline || (end && end->state != v1::JOB_STATE_DONE)) {
      return std::nullopt;
    }
    listener.Wait(deadline);
  }
  const std::lock_guard lock(mutex_);
  return aftermath_;
}

}  // namespace hipvet::daemon
