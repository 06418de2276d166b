#ifndef HIPVET_SERVER_DAEMON_JOB_JOBS_H_
#define HIPVET_SERVER_DAEMON_JOB_JOBS_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hipvet/v1/service.pb.h"
#include "server/daemon/job/survey.h"
#include "server/daemon/journal/journal.h"

namespace hipvet::daemon {

// The jobs that have not ended, each with a thread that waits its turn and then runs it.
// Thread-safe.
class Jobs {
 public:
  struct Load {
    uint32_t running = 0;
    uint32_t queued = 0;
  };

  Jobs(Machine machine, Journal& journal) : machine_(machine), journal_(journal) {}
  ~Jobs();

  // Closes as interrupted the jobs that an earlier daemon left unfinished.
  absl::Status Recover();

  // `listener` hears of each job created from now on, once its end is in the journal.
  void OnEnd(std::function<void(const v1::Job&)> listener) { listener_ = std::move(listener); }

  // `plan` is what the request's selection resolves to.
  absl::StatusOr<v1::Job> Create(const v1::CreateJobRequest& request,
                                 const v1::ListCasesResponse& plan, std::string_view requester);
  // Waits briefly for the job to end.
  absl::StatusOr<v1::Job> Cancel(std::string_view id, std::string_view requester);

  Load load();

  // Interrupts every job, waits for their ends, and refuses new ones.
  void Shutdown();

 private:
  struct Active;
  struct Wait {
    uint32_t position = 0;
    std::string reason;
    bool operator==(const Wait&) const = default;
  };

  std::optional<Wait> WaitOf(const Active& job) const;
  bool AwaitTurn(Active& job);
  void Run(const std::shared_ptr<Active>& job);
  bool Save(Active& job, const v1::Job& ended);
  void Forget(const std::shared_ptr<Active>& job);

  const Machine machine_;
  Journal& journal_;
  std::function<void(const v1::Job&)> listener_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Active>> active_;  // Oldest first.
  bool shutting_down_ = false;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_JOBS_H_
