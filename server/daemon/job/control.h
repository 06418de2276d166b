#ifndef HIPVET_SERVER_DAEMON_JOB_CONTROL_H_
#define HIPVET_SERVER_DAEMON_JOB_CONTROL_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "hipvet/v1/job.pb.h"
#include "server/daemon/process/child.h"

namespace hipvet::daemon {

// Why a job ends before its cases do.
struct EarlyEnd {
  v1::JobState state = v1::JOB_STATE_DONE;
  std::string finding_kind = "stopped_early";  // Empty for no finding.
  std::string reason;
};

// Whether a job may go on, and on which GPUs. Any thread may change that, which wakes the others.
class Control {
 public:
  // A GPU's standing only ever gets worse.
  enum class Standing { kOurs, kShared, kBarred };

  // One thread's way to wait. It may wake early, and always does when anything here changes.
  class Listener {
   public:
    explicit Listener(Control& control);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();

    Control& control() const { return control_; }
    void Wait(Deadline deadline);
    void WaitFor(const ProcessGroup& group, Deadline deadline);
    Child::Event Receive(Child& child, google::protobuf::MessageLite& message, Deadline deadline);
    // The same, but kAlarm only once the job is stopped.
    Child::Event ReceiveUnlessStopped(Child& child, google::protobuf::MessageLite& message,
                                      Deadline deadline);

   private:
    Control& control_;
    Alarm alarm_;
  };

  explicit Control(absl::Duration timeout) : timeout_(timeout), deadline_(After(timeout)) {}

  // The first reason stands.
  void Stop(EarlyEnd end);
  // The timeout is noticed here.
  std::optional<EarlyEnd> stopped();
  // When the job times out. Never, once it is stopped.
  Deadline deadline();

  // Each returns whether that is news.
  bool Share(uint32_t gpu);
  bool Bar(uint32_t gpu, std::string reason);

  // A stopped job is barred from every GPU.
  Standing standing(uint32_t gpu);
  // Why the GPU is barred, if it is.
  std::optional<std::string> Obstacle(uint32_t gpu);

  void WakeListeners();

 private:
  const absl::Duration timeout_;
  const Deadline deadline_;
  std::recursive_mutex mutex_;
  std::optional<EarlyEnd> end_;
  std::set<uint32_t> shared_;
  std::map<uint32_t, std::string> barred_;
  std::set<const Alarm*> alarms_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_CONTROL_H_
