// Defects that can be added to any runtime, by replacing entries of the function table.
//
// A fault knows nothing of the scenarios: it sees only HIP calls. Most are silent and narrow, as
// those that reach fleets are.
#ifndef HIPVET_SERVER_HIP_FAULTS_FAULT_H_
#define HIPVET_SERVER_HIP_FAULTS_FAULT_H_

#include <atomic>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/hip/api.h"           // IWYU pragma: export
#include "server/hip/capabilities.h"  // IWYU pragma: export

// FAULT("name", "What goes wrong.", optional Traits) { a body that changes `api` }
#define FAULT(...) HIPVET_FAULT(__LINE__, __VA_ARGS__)
#define HIPVET_FAULT(line, ...) HIPVET_FAULT_AT(line, __VA_ARGS__)
#define HIPVET_FAULT_AT(line, name, description, ...)                                             \
  void Fault##line(HipApi& api);                                                                  \
  const bool kRegistered##line = Register({name, description, Traits{__VA_ARGS__}, Fault##line}); \
  void Fault##line([[maybe_unused]] HipApi& api)

namespace hipvet::faults {

struct Traits {
  int gpus = 1;                 // The fewest that can show it.
  bool needs_standard = false;  // It takes great size or long time to show.
  bool simulator_only = false;
  std::string_view
      hidden_by;  // The absence, from capabilities.h, that leaves it nothing to act on.
};

struct Fault {
  std::string_view name;
  std::string_view description;
  Traits traits;
  void (*install)(HipApi&);
};

bool Register(const Fault& fault);

// By name.
const std::vector<Fault>& AllFaults();

// Changes hip_api. `on_fire` is called each time that the fault is about to act.
absl::Status Inject(std::string_view name, void (*on_fire)());

// The rest is for the faults themselves.

inline std::string_view Without(Capability capability) { return RuleFor(capability).absence; }

// The table as it was.
inline HipApi real;

// Returns `condition`. If that is true, the fault is about to act.
bool Fires(bool condition = true);

// True on every `n`th call.
class Every {
 public:
  explicit Every(int n) : n_(n) {}
  bool operator()() { return ++calls_ % n_ == 0; }

 private:
  const int n_;
  std::atomic<int> calls_ = 0;
};

[[noreturn]] void HangForEver();

// The seed of the attempt that is running.
inline std::atomic<uint64_t> attempt_seed;

}  // namespace hipvet::faults

#endif  // HIPVET_SERVER_HIP_FAULTS_FAULT_H_
