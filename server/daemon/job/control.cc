#include "server/daemon/job/control.h"

#include "absl/strings/str_cat.h"

namespace hipvet::daemon {

Control::Listener::Listener(Control& control) : control_(control) {
  const std::lock_guard lock(control_.mutex_);
  control_.alarms_.insert(&alarm_);
  alarm_.Ring();  // Something may have changed already.
  if (alarm_.descriptor() < 0) control_.Stop({.reason = "hipvetd ran out of file descriptors"});
}

Control::Listener::~Listener() {
  const std::lock_guard lock(control_.mutex_);
  control_.alarms_.erase(&alarm_);
}

void Control::Listener::Wait(Deadline deadline) {
  alarm_.Wait(std::min(deadline, control_.deadline()));
}

void Control::Listener::WaitFor(const ProcessGroup& group, Deadline deadline) {
  alarm_.Wait(std::min(deadline, control_.deadline()), &group.gone());
}

Child::Event Control::Listener::Receive(Child& child, google::protobuf::MessageLite& message,
                                        Deadline deadline) {
  const Deadline timeout = control_.deadline();
  const Child::Event event = child.Receive(message, std::min(deadline, timeout), alarm_);
  return event == Child::Event::kDeadline && timeout < deadline ? Child::Event::kAlarm : event;
}

Child::Event Control::Listener::ReceiveUnlessStopped(Child& child,
                                                     google::protobuf::MessageLite& message,
                                                     Deadline deadline) {
  Child::Event event = Child::Event::kAlarm;
  while (event == Child::Event::kAlarm && !control_.stopped()) {
    event = Receive(child, message, deadline);
  }
  return event;
}

void Control::Stop(EarlyEnd end) {
  const std::lock_guard lock(mutex_);
  if (end_) return;
  end_ = std::move(end);
  WakeListeners();
}

std::optional<EarlyEnd> Control::stopped() {
  const std::lock_guard lock(mutex_);
  if (!end_ && Clock::now() >= deadline_) {
    Stop({.reason =
              absl::StrCat("the job's timeout of ", absl::FormatDuration(timeout_), " passed")});
  }
  return end_;
}

Deadline Control::deadline() { return stopped() ? Deadline::max() : deadline_; }

bool Control::Share(uint32_t gpu) {
  const std::lock_guard lock(mutex_);
  const bool news = shared_.insert(gpu).second;
  if (news) WakeListeners();
  return news;
}

bool Control::Bar(uint32_t gpu, std::string reason) {
  const std::lock_guard lock(mutex_);
  const bool news = barred_.emplace(gpu, std::move(reason)).second;
  if (news) WakeListeners();
  return news;
}

Control::Standing Control::standing(uint32_t gpu) {
  const std::lock_guard lock(mutex_);
  if (Obstacle(gpu)) return Standing::kBarred;
  return shared_.contains(gpu) ? Standing::kShared : Standing::kOurs;
}

std::optional<std::string> Control::Obstacle(uint32_t gpu) {
  const std::lock_guard lock(mutex_);
  if (const auto barred = barred_.find(gpu); barred != barred_.end()) return barred->second;
  if (stopped()) return end_->reason;
  return std::nullopt;
}

void Control::WakeListeners() {
  const std::lock_guard lock(mutex_);
  for (const Alarm* alarm : alarms_) alarm->Ring();
}

}  // namespace hipvet::daemon
