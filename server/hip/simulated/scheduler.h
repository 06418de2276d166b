// Runs the streams' work, asynchronously, on one thread.
//
// Of all the work that may run, it takes what was queued last. So whenever an ordering is missing,
// later work overtakes earlier work, every time.
#ifndef HIPVET_SERVER_HIP_SIMULATED_SCHEDULER_H_
#define HIPVET_SERVER_HIP_SIMULATED_SCHEDULER_H_

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "absl/time/time.h"
#include "server/hip/simulated/machine.h"

namespace hipvet::simulated {

using Work = std::function<void()>;

struct Task {
  Work work;
  std::vector<std::shared_ptr<Task>> after;
  uint64_t number = 0;
  absl::Time finished;
  std::atomic<bool> done = false;
};
using Ticket = std::shared_ptr<Task>;

// Work that was captured rather than queued, in an order that respects its dependencies.
struct Capture {
  std::vector<Work> work;
  bool open = true;
};

struct Stream : std::enable_shared_from_this<Stream> {
  int device = 0;
  unsigned flags = hipStreamDefault;
  int priority = 0;
  bool is_null = false;
  bool has_cu_mask = false;
  std::shared_ptr<Capture> capture;
  std::deque<Ticket> queue;  // The scheduler's.

  bool capturing() const { return capture != nullptr && capture->open; }
};

// The stream behind a handle, the null, legacy and per-thread ones included.
Stream& Resolve(hipStream_t handle);

// Queues `work` behind the stream's own, what the null stream's rules add, and `after`. Returns
// null if the stream captured it instead.
Ticket Enqueue(Stream& stream, Work work, Ticket after = nullptr);

// Whether the stream has nothing left to do or, being the null stream, to wait for.
bool Idle(const Stream& stream);

// Both wait, and then return as a HIP call does.
hipError_t Await(const Ticket& ticket);
hipError_t AwaitDevice(int device);

}  // namespace hipvet::simulated

#endif  // HIPVET_SERVER_HIP_SIMULATED_SCHEDULER_H_
