#ifndef HIPVET_SERVER_DAEMON_JOB_GUARD_H_
#define HIPVET_SERVER_DAEMON_JOB_GUARD_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "hipvet/v1/probe.pb.h"
#include "server/daemon/job/claim.h"

namespace hipvet::daemon {

// Listens to the probe while a job runs, and gives up a GPU as soon as a workload arrives on it.
class Guard {
 public:
  // Without a probe it does nothing.
  Guard(std::unique_ptr<Child> probe, const std::vector<JobGpu>& gpus, const v1::JobSpec& spec,
        Control& control, Recorder& recorder);
  ~Guard();

  // The error counters and the kernel's log as they are now. Nothing if the probe does not answer
  // within `limit`, or the job is cancelled or interrupted. Thread-safe.
  std::optional<v1::Aftermath> Look(Control::Listener& listener, absl::Duration limit);

  bool failed() const { return failed_; }

 private:
  void Listen();
  void Watch();
  void Judge(const std::optional<v1::GpuUsers>& users);

  const std::unique_ptr<Child> probe_;
  const std::vector<JobGpu>& gpus_;
  const v1::JobSpec& spec_;
  Control& control_;
  Recorder& recorder_;

  std::atomic<bool> done_ = false;
  std::atomic<bool> failed_;
  std::atomic<uint64_t> looks_wanted_ = 0;
  std::atomic<uint64_t> looks_answered_ = 0;
  std::mutex mutex_;
  v1::Aftermath aftermath_;
  std::jthread thread_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_GUARD_H_
