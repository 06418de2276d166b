#ifndef HIPVET_SERVER_HARNESS_STOPWATCH_H_
#define HIPVET_SERVER_HARNESS_STOPWATCH_H_

#include <chrono>

namespace hipvet {

class Stopwatch {
 public:
  double Seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  double MicrosecondsEach(size_t count) const { return Seconds() * 1e6 / count; }
  double GigabytesPerSecond(size_t bytes) const { return bytes / Seconds() / 1e9; }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_STOPWATCH_H_
