#include "client/fleet/window.h"

#include <sys/resource.h>

#include <algorithm>

#include "absl/time/clock.h"

namespace hipvet {
namespace {

constexpr absl::Duration kFirstTurn = absl::Seconds(3);

size_t ConnectionsAllowed() {
  // Beside its socket a connection may need a resolver's, and a closed one lingers a moment.
  constexpr rlim_t kEach = 3;
  constexpr rlim_t kReserved = 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  getrlimit(RLIMIT_NOFILE, &limit);
  return (std::max(limit.rlim_cur, kReserved + kEach) - kReserved) / kEach;
}

}  // namespace

Window::Window(Loop& loop, size_t size)
    : loop_(loop), free_(std::min(size, ConnectionsAllowed())) {}

absl::Time Window::EndOfFirstTurn() const {
  return waiting_.empty() ? absl::InfiniteFuture() : absl::Now() + kFirstTurn;
}

void Window::Queue(std::coroutine_handle<> task) {
  if (free_ == 0) {
    waiting_.push_back(task);
  } else {
    --free_;
    // Not at once: the tasks that are spawned together all queue before the first one looks.
    loop_.Post(task);
  }
}

void Window::Release() {
  if (waiting_.empty()) {
    ++free_;
    return;
  }
  loop_.Post(waiting_.front());
  waiting_.pop_front();
}

}  // namespace hipvet
