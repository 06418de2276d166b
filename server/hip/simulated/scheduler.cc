#include "server/hip/simulated/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <thread>

#include "absl/base/no_destructor.h"
#include "absl/time/clock.h"

namespace hipvet::simulated {
namespace {

// The null stream and blocking streams of one device wait for each other.
bool Follows(const Stream& stream, const Stream& other) {
  return stream.device == other.device && stream.is_null != other.is_null &&
         ((stream.flags | other.flags) & hipStreamNonBlocking) == 0;
}

class Scheduler {
 public:
  Scheduler() {
    std::thread([this] { Run(); }).detach();
  }

  void Add(Stream& stream, const Ticket& task) {
    const std::lock_guard lock(mutex_);
    task->number = ++queued_;
    for (const auto& other : busy_) {
      if (Follows(stream, *other)) task->after.push_back(other->queue.back());
    }
    if (stream.queue.empty()) busy_.push_back(stream.shared_from_this());
    stream.queue.push_back(task);
    added_.notify_one();
  }

  // The last task of each busy stream that `wanted` accepts.
  template <typename Predicate>
  std::vector<Ticket> Tails(Predicate wanted) {
    const std::lock_guard lock(mutex_);
    std::vector<Ticket> tails;
    for (const auto& stream : busy_) {
      if (wanted(*stream)) tails.push_back(stream->queue.back());
    }
    return tails;
  }

  void Await(const Task& task) {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return task.done.load(); });
  }

 private:
  // The oldest task can always run, so there is a choice whenever there is work.
  std::shared_ptr<Stream> Choose() const {
    return std::ranges::max(busy_, {}, [](const auto& stream) {
      const Task& head = *stream->queue.front();
      const bool ready = std::ranges::all_of(head.after, [](auto& t) { return t->done.load(); });
      return ready ? head.number : 0;
    });
  }

  [[noreturn]] void Run() {
    std::unique_lock lock(mutex_);
    while (true) {
      added_.wait(lock, [this] { return !busy_.empty(); });
      const std::shared_ptr<Stream> stream = Choose();
      const Ticket task = stream->queue.front();
      lock.unlock();
      if (task->work && !TheMachine().lost) task->work();
      task->work = nullptr;
      task->finished = absl::Now();
      lock.lock();
      task->after.clear();
      task->done = true;
      stream->queue.pop_front();
      if (stream->queue.empty()) std::erase(busy_, stream);
      finished_.notify_all();
    }
  }

  std::mutex mutex_;  // Guards the rest, and the streams' queues.
  std::condition_variable added_, finished_;
  std::vector<std::shared_ptr<Stream>> busy_;
  uint64_t queued_ = 0;
};

Scheduler& TheScheduler() {
  static absl::NoDestructor<Scheduler> scheduler;
  return *scheduler;
}

Stream& DefaultStream(std::map<int, std::shared_ptr<Stream>>& by_device, bool is_null) {
  std::shared_ptr<Stream>& stream = by_device[CurrentDevice()];
  if (stream == nullptr) {
    stream = std::make_shared<Stream>();
    stream->device = CurrentDevice();
    stream->is_null = is_null;
  }
  return *stream;
}

}  // namespace

Stream& Resolve(hipStream_t handle) {
  static absl::NoDestructor<std::map<int, std::shared_ptr<Stream>>> null_streams;
  thread_local std::map<int, std::shared_ptr<Stream>> per_thread_streams;
  if (handle == hipStreamPerThread) return DefaultStream(per_thread_streams, false);
  if (handle == hipStreamLegacy && TheMachine().version < HipVersion(6, 3, 42134)) std::abort();
  if (handle == nullptr || handle == hipStreamLegacy) {
    const std::lock_guard lock(TheMachine().mutex);
    return DefaultStream(*null_streams, true);
  }
  return **reinterpret_cast<std::shared_ptr<Stream>*>(handle);
}

Ticket Enqueue(Stream& stream, Work work, Ticket after) {
  if (stream.capturing()) {
    if (work) stream.capture->work.push_back(std::move(work));
    return nullptr;
  }
  auto task = std::make_shared<Task>();
  task->work = std::move(work);
  if (after != nullptr) task->after.push_back(std::move(after));
  TheScheduler().Add(stream, task);
  return task;
}

bool Idle(const Stream& stream) {
  return TheScheduler()
      .Tails([&](const Stream& other) {
        return &other == &stream || (stream.is_null && Follows(stream, other));
      })
      .empty();
}

hipError_t Await(const Ticket& ticket) {
  if (ticket != nullptr) TheScheduler().Await(*ticket);
  return Return(TheMachine().lost ? hipErrorLaunchFailure : hipSuccess);
}

hipError_t AwaitDevice(int device) {
  for (const Ticket& tail :
       TheScheduler().Tails([&](const Stream& stream) { return stream.device == device; })) {
    TheScheduler().Await(*tail);
  }
  return Await(nullptr);
}

}  // namespace hipvet::simulated
