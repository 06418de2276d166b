#ifndef HIPVET_SERVER_HARNESS_TRIAL_H_
#define HIPVET_SERVER_HARNESS_TRIAL_H_

#include <functional>
#include <random>
#include <span>
#include <vector>

#include "absl/time/time.h"
#include "server/harness/checks.h"      // IWYU pragma: export
#include "server/harness/comparison.h"  // IWYU pragma: export
#include "server/harness/gpu.h"         // IWYU pragma: export
#include "server/harness/parameter.h"   // IWYU pragma: export
#include "server/hip/capabilities.h"    // IWYU pragma: export

namespace hipvet {

namespace v1 {
class Result;
}

struct Case;
class Session;

// What a batch of cases runs under.
struct Conditions {
  std::vector<int> gpus;
  uint64_t seed = 0;
  bool drained = false;
  bool shared = false;
  absl::Duration duration;
  int workers = 1;
};

struct Placement {
  int gpu = -1;  // The case's own by default.
  size_t misalignment = 0;
};

// How many buffers of one size a case holds at once, on one GPU and on the host.
struct Footprint {
  int device = 0;
  int host = 0;
};

enum class Better { kNeither, kHigher, kLower };

// What bounds a speed. One that the host's CPU and memory bound differs from one healthy process to
// the next by far more than its samples do.
enum class Pace { kDevice, kHost };

// One run of one case: the `t` of a scenario. It owns what the scenario takes from it until the
// case ends. Other threads may call only the const members and Launch.
class Trial {
 public:
  Trial(Session& session, const Case& the_case, const Conditions& conditions, bool named,
        v1::Result& result);

  // Runs the case, waits for its GPUs and cleans up. False if the runtime can no longer be used.
  bool Run();

  template <typename T>
  T operator[](const Parameter<T>& parameter) const {
    return parameter.values[ChoiceOf(parameter)];
  }

  // The case's GPU, which is current when it starts, and all that it may touch.
  int gpu() const { return conditions_.gpus[0]; }
  const std::vector<int>& gpus() const { return conditions_.gpus; }
  const hipDeviceProp_tR0600& properties() const { return On(gpu()).properties(); }
  hipStream_t stream() const { return On(gpu()).stream(); }
  Gpu& On(int ordinal) const;
  absl::StatusOr<Gpu*> CurrentGpu() const;

  const Conditions& conditions() const { return conditions_; }
  Session& session() const { return session_; }
  const Release& release() const;
  // How many times slower than usual this host is said to be. At least 1.
  double slowness() const;

  bool Has(Capability capability) const;
  absl::Status Require(Capability capability) const;

  // All of it follows from the job's seed and the case's name.
  uint32_t Random() { return random_(); }
  size_t RandomBelow(size_t limit) { return random_() % limit; }
  Pattern NewPattern() { return {random_(), 0}; }

  // `bytes`, or as many as the memory that is free allows, in which case the result says so.
  absl::StatusOr<size_t> Fit(size_t bytes, Footprint footprint);
  // How much device memory the case may allocate.
  absl::StatusOr<size_t> DeviceBudget() const;

  absl::StatusOr<Buffer> Unfilled(Memory memory, size_t bytes, Placement placement = {});
  absl::StatusOr<Buffer> Filled(Memory memory, size_t bytes, const Pattern& data,
                                Placement placement = {});
  // Each byte differs from that of `data`, and from that of the case's other poisoned buffers.
  absl::StatusOr<Buffer> Poisoned(Memory memory, size_t bytes, const Pattern& data,
                                  Placement placement = {});
  absl::Status Fill(Buffer& buffer, const Pattern& data);
  absl::Status Poison(Buffer& buffer, const Pattern& data);

  // A pageable buffer of what `buffer` was filled with, in which to work out what it should hold.
  absl::StatusOr<Buffer> ModelOf(const Buffer& buffer);

  // Zeroed words that kernels and the host can both use while they run.
  absl::StatusOr<uint32_t*> SharedWords(size_t count);

  // Checks every byte and both guards, as they are now: it waits for none of the scenario's work.
  absl::Status ExpectHolds(const Buffer& buffer, const Pattern& data, Site site = Site::current());
  absl::Status ExpectMatches(const Buffer& buffer, const Buffer& model,
                             const Locator& locate = nullptr, Site site = Site::current());

  // On the calling thread's current device.
  template <typename... Parameters>
  absl::Status Launch(const kernels::Kernel<Parameters...>& kernel, const Grid& grid,
                      hipStream_t stream, std::type_identity_t<Parameters>... arguments) const {
    ASSIGN_OR_RETURN(Gpu * current, CurrentGpu());
    return current->Launch(kernel, grid, stream, arguments...);
  }

  // Waits for the GPUs and takes back all buffers, so that a loop's rounds do not add up.
  absl::Status Recycle();

  // Runs when the case ends and its GPUs are idle, last first.
  void Defer(std::function<absl::Status()> clean_up) { deferred_.push_back(std::move(clean_up)); }

  // Records what HIP does not promise, for `hipvet diff`.
  void Observe(std::string_view name, std::string_view text);
  void Observe(std::string_view name, std::vector<double> samples, std::string_view unit,
               Better better, Pace pace = Pace::kDevice);

 private:
  size_t ChoiceOf(const Axis& axis) const;

  absl::Status RunBody();
  absl::Status CleanUp();

  Session& session_;
  const Case& case_;
  const Conditions& conditions_;
  const bool named_;
  v1::Result& result_;
  std::mt19937_64 random_;
  uint8_t poison_mask_ = 0;
  std::string shrinkage_;
  std::vector<std::function<absl::Status()>> deferred_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_TRIAL_H_
