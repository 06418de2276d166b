#ifndef HIPVET_SERVER_DAEMON_JOB_LANE_H_
#define HIPVET_SERVER_DAEMON_JOB_LANE_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "hipvet/v1/worker.pb.h"
#include "server/daemon/job/claim.h"
#include "server/daemon/job/guard.h"
#include "server/daemon/job/scorecard.h"

namespace hipvet::daemon {

// What the lanes of a job share. While lanes run side by side, each changes only its GPU's entries.
struct Workplace {
  const Machine& machine;
  const v1::JobSpec& spec;
  const v1::Plan& plan;
  const v1::Runtime& runtime;
  Control& control;
  Recorder& recorder;
  Guard& guard;
  uint32_t start_case = 0;
  uint32_t exit_case = 0;
  std::map<uint32_t, JobGpu> gpus;
  std::map<std::optional<uint32_t>, Losses> losses;
  std::atomic<int> kernel_logs_read = 0;

  uint32_t attempt = 1;
  std::map<uint32_t, Scorecard> scorecards;

  // Why no case can run on the GPU, if so.
  std::optional<std::string> Obstacle(uint32_t gpu) const;
};

// Cases for one worker, and for its successors if it is lost.
struct Assignment {
  std::span<const uint32_t> cases;
  std::vector<uint32_t> gpus;      // At least one.
  std::optional<uint32_t> result;  // The GPU that the outcomes name.
  uint32_t workers = 1;            // How many run meanwhile.
};

// Runs cases in one worker at a time, on the calling thread.
class Lane {
 public:
  // `worker` has loaded the runtime, or is null.
  Lane(Workplace& place, std::unique_ptr<Child> worker);

  // Gives every case an outcome, unless the job is stopped.
  void Run(const Assignment& assignment);
  // Minds the idle worker until `done`, which is asked whenever the job's listeners are woken.
  void WaitUntil(absl::FunctionRef<bool()> done);
  // Lets the worker exit, and judges that.
  void Finish();

 private:
  using Cases = std::deque<uint32_t>;
  using Standings = std::map<uint32_t, Control::Standing>;

  std::optional<std::string> Obstacle(const Assignment& assignment) const;
  void SetAside(const Assignment& assignment, bool shared, Cases& cases);
  bool Hire(uint32_t gpu);
  void SendBatch(const Assignment& assignment, const Standings& standings, const Cases& cases);
  void FollowBatch(const Assignment& assignment, Cases& cases);
  Child::Event Next(
      v1::WorkerReport& report, Deadline deadline,
      absl::FunctionRef<bool()> done = [] { return false; });
  bool MustLeave() const;
  void Dismiss();

  void Record(std::optional<uint32_t> gpu, uint32_t index, v1::Result result);
  void RecordLoss(std::optional<uint32_t> gpu, uint32_t index, v1::Outcome outcome);
  absl::Duration Limit(uint32_t index) const;

  Workplace& place_;
  Control::Listener listener_;
  std::unique_ptr<Child> worker_;
  uint32_t home_ = 0;  // The GPU that the worker's start and exit count for.
  Standings touched_;  // The GPUs that it has been given, as they stood then.
};

// How long an open-ended case runs.
absl::Duration OpenEndedDuration(const v1::JobSpec& spec);

// How long a case may take, in a worker that has been given that many GPUs.
absl::Duration CaseLimit(const Settings& settings, const v1::JobSpec& spec, const v1::Case& c,
                         size_t gpus);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_LANE_H_
