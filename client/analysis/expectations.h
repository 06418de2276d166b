#ifndef HIPVET_CLIENT_ANALYSIS_EXPECTATIONS_H_
#define HIPVET_CLIENT_ANALYSIS_EXPECTATIONS_H_

#include <string_view>
#include <vector>

#include "hipvet/v1/run.pb.h"

namespace hipvet {

// The kinds of the findings below start with this.
inline constexpr std::string_view kExpectationKind = "expected_";

// A finding for each expectation that `host` misses (nonconformant) or cannot show
// (inconclusive). Empty if it meets them all.
std::vector<v1::Finding> CheckExpectations(const v1::Expectations& expectations,
                                           const v1::Host& host);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_EXPECTATIONS_H_
