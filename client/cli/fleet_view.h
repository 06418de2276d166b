#ifndef HIPVET_CLIENT_CLI_FLEET_VIEW_H_
#define HIPVET_CLIENT_CLI_FLEET_VIEW_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace hipvet {

struct HostProgress {
  // Where one cell of the map stands for several hosts, it shows the last of these.
  enum State : uint8_t { kConformant, kWaiting, kQueued, kRunning, kInconclusive, kFailing };

  State state = kWaiting;
  bool settled = false;
  uint64_t outcomes = 0;
  uint64_t planned = 0;
};

// Such as "12 running, 2 failing, 86 conformant".
std::string CountStates(const std::vector<HostProgress>& hosts);

int PercentDone(const std::vector<HostProgress>& hosts);

// A bar, the counts, and a map of the hosts. No line is wider than `width`.
std::vector<std::string> FleetView(const std::vector<HostProgress>& hosts, absl::Duration elapsed,
                                   size_t width, bool color);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_FLEET_VIEW_H_
