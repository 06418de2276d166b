#include "client/fleet/loop.h"

#include <grpc/grpc.h>
#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>

#include <algorithm>

#include "absl/time/clock.h"

namespace hipvet {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(100);

// A coroutine that starts at once and frees itself.
struct Detached {
  // NOLINTNEXTLINE(readability-identifier-naming): the language names it.
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

Detached RunCounted(Task<> task, size_t& tasks) {
  ++tasks;
  co_await task;
  --tasks;
}

}  // namespace

Loop::Loop() : queue_(std::make_unique<grpc::CompletionQueue>()) {
  grpc_init();  // Never undone: shutting gRPC down waits for its threads.
}

Loop::~Loop() = default;

void Loop::Spawn(Task<> task) { RunCounted(std::move(task), tasks_); }

void Loop::Run(absl::FunctionRef<void()> tick) {
  absl::Time next_tick = absl::Now() + kTick;
  while (tasks_ > 0) {
    const absl::Time now = absl::Now();
    if (now >= next_tick) {
      tick();
      next_tick = now + kTick;
    }
    const absl::Time next_timer = timers_.empty() ? next_tick : timers_.begin()->first;
    if (next_timer <= now) {
      timers_.extract(timers_.begin()).mapped().resume();
    } else if (!ready_.empty()) {
      const std::coroutine_handle<> task = ready_.front();
      ready_.pop_front();
      task.resume();
    } else {
      void* tag = nullptr;
      bool ok = false;
      const auto until = absl::ToChronoTime(std::min(next_timer, next_tick));
      if (queue_->AsyncNext(&tag, &ok, until) != grpc::CompletionQueue::GOT_EVENT) continue;
      auto* completion = static_cast<Completion*>(tag);
      completion->ok = ok;
      completion->waiter.resume();
    }
  }
}

Loop::Timer Loop::Sleep(absl::Duration duration) { return {{}, this, absl::Now() + duration}; }

void Loop::Interrupt() {
  for (const auto& [when, task] : std::exchange(timers_, {})) Post(task);
  for (grpc::ClientContext* call : calls_) call->TryCancel();
}

}  // namespace hipvet
