#ifndef HIPVET_SERVER_SCENARIOS_DEVICE_SELECTION_H_
#define HIPVET_SERVER_SCENARIOS_DEVICE_SELECTION_H_

#include "server/harness/scenario.h"  // IWYU pragma: export

namespace hipvet {

absl::Status VerifyCurrent(int gpu, Site site = Site::current());

// Checks that `gpu` is this thread's device in deed: it owns a new allocation, on which a kernel
// then works. It never calls hipSetDevice, and any thread may call it.
absl::Status VerifyWorksOn(const Trial& t, int gpu);

absl::StatusOr<int> DeviceCount();

}  // namespace hipvet

#endif  // HIPVET_SERVER_SCENARIOS_DEVICE_SELECTION_H_
