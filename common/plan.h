#ifndef HIPVET_COMMON_PLAN_H_
#define HIPVET_COMMON_PLAN_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "hipvet/v1/catalog.pb.h"

namespace hipvet {

inline constexpr std::string_view kWorkerStart = "worker/start";
inline constexpr std::string_view kWorkerExit = "worker/exit";

// The cases of `catalog` that `selection` asks for, in catalogue order, with the workers' start
// and exit. A selector that matches nothing is an error, with suggestions.
absl::StatusOr<v1::Plan> ResolvePlan(const v1::Catalog& catalog, const v1::Selection& selection);

}  // namespace hipvet

#endif  // HIPVET_COMMON_PLAN_H_
