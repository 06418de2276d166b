#ifndef HIPVET_CLIENT_FLEET_LOOP_H_
#define HIPVET_CLIENT_FLEET_LOOP_H_

#include <coroutine>
#include <deque>
#include <map>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "client/fleet/task.h"

namespace grpc {
class ClientContext;
class CompletionQueue;
}  // namespace grpc

namespace hipvet {

// Runs a task for each host on one thread, so that nothing the tasks share needs a lock.
class Loop {
 public:
  // The tag of a gRPC operation on queue(). Await it, and then read `ok`.
  struct Completion : std::suspend_always {
    void await_suspend(std::coroutine_handle<> task) { waiter = task; }

    std::coroutine_handle<> waiter;
    bool ok = false;
  };

  struct Timer : std::suspend_always {
    void await_suspend(std::coroutine_handle<> task) const { loop->timers_.emplace(when, task); }

    Loop* loop;
    absl::Time when;
  };

  Loop();
  ~Loop();

  // Runs `task` until it first waits. Run() does the rest.
  void Spawn(Task<> task);

  // Returns when every task has ended. Calls `tick` ten times a second meanwhile.
  void Run(absl::FunctionRef<void()> tick = [] {});

  // Resumes `task` soon.
  void Post(std::coroutine_handle<> task) { ready_.push_back(task); }

  Timer Sleep(absl::Duration duration);

  // Cuts short every sleep and call that is in progress.
  void Interrupt();

  grpc::CompletionQueue* queue() { return queue_.get(); }
  // The calls that Interrupt() cancels.
  absl::flat_hash_set<grpc::ClientContext*>& calls() { return calls_; }

 private:
  std::unique_ptr<grpc::CompletionQueue> queue_;
  std::deque<std::coroutine_handle<>> ready_;
  std::multimap<absl::Time, std::coroutine_handle<>> timers_;
  absl::flat_hash_set<grpc::ClientContext*> calls_;
  size_t tasks_ = 0;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_LOOP_H_
