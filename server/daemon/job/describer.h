#ifndef HIPVET_SERVER_DAEMON_JOB_DESCRIBER_H_
#define HIPVET_SERVER_DAEMON_JOB_DESCRIBER_H_

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>

#include "hipvet/v1/service.pb.h"
#include "server/daemon/job/control.h"
#include "server/daemon/job/survey.h"

namespace hipvet::daemon {

// Looks at the host for DescribeHost. Callers share the look that is under way, so that a wedged
// driver collects one worker rather than one for each. Thread-safe.
class Describer {
 public:
  explicit Describer(Machine machine) : machine_(machine) {}

  // The host and its findings. At `deadline` it says instead that they are not known yet.
  v1::DescribeHostResponse Describe(Deadline deadline);

  // Ends the waits.
  void Shutdown();

 private:
  void Look();

  const Machine machine_;
  std::mutex mutex_;
  std::condition_variable looked_;
  bool looking_ = false;
  uint64_t looks_ = 0;
  bool shutting_down_ = false;
  Control* current_ = nullptr;
  std::optional<v1::DescribeHostResponse> latest_;  // Absent if the look was cut short.
  std::jthread thread_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_DESCRIBER_H_
