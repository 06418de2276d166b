// The simulated machine, and what each host thread knows of it.
#ifndef HIPVET_SERVER_HIP_SIMULATED_MACHINE_H_
#define HIPVET_SERVER_HIP_SIMULATED_MACHINE_H_

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

#include "server/hip/exports.h"  // IWYU pragma: export
#include "server/hip/simulated/defect.h"

namespace hipvet::simulated {

inline constexpr size_t kDeviceMemoryBytes = size_t{512} << 20;
inline constexpr int kMultiprocessors = 2;
inline constexpr int kThreadsPerMultiprocessor = 1024;
inline constexpr size_t kSharedMemoryBytes = 64 << 10;

struct Machine {
  // Set once, before any other call.
  int version = 0;
  int wave_size = 0;
  std::vector<int> slots;  // For each ordinal, which GPU of the unmasked machine it is.
  Defect defect = Defect::kNone;
  void (*on_defect)() = nullptr;

  // A kernel could not finish. As on real GPUs, the process does not recover.
  std::atomic<bool> lost = false;

  std::mutex mutex;  // Guards the rest.
  std::set<std::pair<int, int>> peers_enabled;
};

Machine& TheMachine();

bool IsDevice(int ordinal);
int CurrentDevice();

// Whether `defect` was injected, in which case it is about to act.
bool Acts(Defect defect);

// Every HIP call returns through this, which keeps the thread's last error.
hipError_t Return(hipError_t error = hipSuccess);

// The common call that only reports a value.
template <typename T, typename Value>
hipError_t Answer(T* out, const Value& value) {
  if (out == nullptr) return Return(hipErrorInvalidValue);
  *out = value;
  return Return();
}

}  // namespace hipvet::simulated

#endif  // HIPVET_SERVER_HIP_SIMULATED_MACHINE_H_
