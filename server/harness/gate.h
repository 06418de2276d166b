// Holds a stream until the host lets it go, so that a scenario knows what cannot have run yet.
#ifndef HIPVET_SERVER_HARNESS_GATE_H_
#define HIPVET_SERVER_HARNESS_GATE_H_

#include <atomic>
#include <thread>

#include "server/harness/trial.h"

// A check that a query returns at once, with hipErrorNotReady.
#define VERIFY_PENDING(gate, query) \
  RETURN_IF_ERROR((gate).VerifyPending(#query, [&] { return query; }))

namespace hipvet {

// Delay and Hold call `body` several times, each with a new gate at the head of `stream`, and wait
// for the device after each. In round 0, a rehearsal, the gate is open from the start: whatever
// the runtime sets up lazily is then set up before anything can block on it.
//
// Behind a closed gate queue only a few kernels, events and pinned copies. Allocating, freeing,
// pageable copies and the harness's own checks may all wait for it.
class Gate {
 public:
  using Body = absl::FunctionRef<absl::Status(Gate&)>;

  // Long enough for work that is not held back to overtake.
  static constexpr absl::Duration kBriefly = absl::Microseconds(100);

  // For checks that hold whenever the gate opens. It soon gives way by itself.
  static absl::Status Delay(Trial& t, hipStream_t stream, Body body);

  // For checks that need it closed. If it has to give way, they are not judged.
  static absl::Status Hold(Trial& t, hipStream_t stream, Body body);

  ~Gate() { Open(); }

  int round() const { return round_; }

  void Open() { Cell(cells_.open) = 1; }

  // Returns at once. Another thread opens the gate, at least `delay` from now.
  void OpenAfter(absl::Duration delay = kBriefly) {
    delay_nanoseconds_ = absl::ToInt64Nanoseconds(delay);
  }

  absl::Status VerifyPending(std::string_view call, absl::FunctionRef<hipError_t()> query,
                             Site site = Site::current());

 private:
  Gate(kernels::GateCells& cells, int round, absl::Duration patience);
  static absl::Status Rounds(Trial& t, hipStream_t stream, absl::Duration patience, Body body);
  static std::atomic_ref<uint32_t> Cell(uint32_t& cell) { return std::atomic_ref(cell); }
  bool Expired() { return Cell(cells_.expired) != 0; }
  void Watch(absl::Duration patience);

  kernels::GateCells& cells_;
  const int round_;
  std::atomic<int64_t> delay_nanoseconds_ = -1;
  std::jthread watcher_;  // It makes no HIP call, so nothing in the runtime can stop it.
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_GATE_H_
