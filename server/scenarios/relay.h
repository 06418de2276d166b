#ifndef HIPVET_SERVER_SCENARIOS_RELAY_H_
#define HIPVET_SERVER_SCENARIOS_RELAY_H_

#include "server/harness/trial.h"

namespace hipvet {

// A fresh value that one piece of work writes to the device and another brings to the host. It
// arrives only if both have run, and in that order.
class Relay {
 public:
  enum class By { kCopy, kKernel };

  // Queues the write, on the current device.
  static absl::StatusOr<Relay> Send(Trial& t, hipStream_t stream);
  // Queues both. Rounds of a gate take turns to end with a copy and with a kernel.
  static absl::StatusOr<Relay> Through(Trial& t, hipStream_t stream, int round = 0);

  static By InRound(int round) { return round % 2 == 0 ? By::kCopy : By::kKernel; }

  absl::Status Fetch(hipStream_t stream, By by) const;

  bool Arrived() const { return *static_cast<volatile uint32_t*>(on_host_) == value_; }

  uint32_t value() const { return value_; }
  uint32_t* on_device() const { return on_device_; }
  uint32_t* on_host() const { return on_host_; }

 private:
  explicit Relay(Trial& t) : t_(&t), value_(t.Random() | 1) {}

  Trial* t_;
  uint32_t value_;
  uint32_t* on_device_ = nullptr;
  uint32_t* on_host_ = nullptr;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_SCENARIOS_RELAY_H_
