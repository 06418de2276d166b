#include "client/cli/fleet_view.h"

#include <gtest/gtest.h>

namespace hipvet {
namespace {

TEST(FleetViewTest, OneFailureAmongThousandsShowsAndTheViewFits) {
  std::vector<HostProgress> hosts(10'000, {.state = HostProgress::kConformant, .settled = true});
  hosts.back() = {.state = HostProgress::kFailing, .outcomes = 1, .planned = 2};
  for (const size_t width : {1, 20, 79, 300}) {
    const std::vector<std::string> lines = FleetView(hosts, absl::Seconds(61), width, false);
    EXPECT_LE(lines.size(), 6);
    EXPECT_EQ(lines.back().back(), 'X');
    for (const std::string& line : lines) EXPECT_LE(line.size(), width);
  }
  EXPECT_EQ(PercentDone(hosts), 99);
  EXPECT_EQ(CountStates(hosts), "9999 conformant, 1 failing");
}

}  // namespace
}  // namespace hipvet
