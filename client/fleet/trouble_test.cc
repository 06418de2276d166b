#include "client/fleet/trouble.h"

#include <gtest/gtest.h>

namespace hipvet {
namespace {

// The other causes are met for real in tests/fleet, which sends nothing to a resolver.
TEST(TroubleTest, AResolversOwnTroubleIsNotTakenForTheHosts) {
  for (const char* message : {"errors resolving a:7461: [Domain name not found]",
                              "errors resolving a:7461: [Timeout while contacting DNS servers]",
                              "DNS resolution failed for a:7461: Connection refused"}) {
    EXPECT_EQ(Explain(absl::UnavailableError(message)).kind(), kind::kNameResolution);
  }
}

}  // namespace
}  // namespace hipvet
