#ifndef HIPVET_SERVER_DAEMON_PROCESS_ALARM_H_
#define HIPVET_SERVER_DAEMON_PROCESS_ALARM_H_

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "absl/time/time.h"
#include "common/files/descriptor.h"

namespace hipvet::daemon {

// Deadlines do not move when the time of day is set.
using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline Deadline After(absl::Duration wait) {
  return Clock::now() + absl::ToChronoNanoseconds(std::min(wait, absl::Hours(24 * 3650)));
}

// As `poll` takes it.
inline int MillisecondsUntil(Deadline deadline) {
  const int64_t left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<int64_t>(left, 0, 1 << 30));
}

// Wakes a thread that waits on descriptors. It rings until it is cleared.
class Alarm {
 public:
  int descriptor() const { return event_.get(); }
  void Ring() const { eventfd_write(event_.get(), 1); }

  void Clear() const {
    eventfd_t count = 0;
    eventfd_read(event_.get(), &count);
  }

  // Until this one or `other` rings. Only this one is cleared.
  void Wait(Deadline deadline, const Alarm* other = nullptr) const {
    std::array<pollfd, 2> wanted = {
        {{descriptor(), POLLIN}, {other ? other->descriptor() : -1, POLLIN}}};
    if (poll(wanted.data(), wanted.size(), MillisecondsUntil(deadline)) > 0) Clear();
  }

 private:
  Descriptor event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_PROCESS_ALARM_H_
