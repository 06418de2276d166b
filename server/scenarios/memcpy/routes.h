// The parameters that the memcpy scenarios share.
#ifndef HIPVET_SERVER_SCENARIOS_MEMCPY_ROUTES_H_
#define HIPVET_SERVER_SCENARIOS_MEMCPY_ROUTES_H_

#include "server/harness/scenario.h"  // IWYU pragma: export

namespace hipvet {

struct Route {
  Memory from, to;

  hipMemcpyKind direction() const { return Direction(from, to); }
  Footprint footprint() const { return {!OnHost(from) + !OnHost(to), OnHost(from) + OnHost(to)}; }
  // Between the device and pageable, pinned or device memory: what most programs use.
  bool Common() const;
};

Parameter<Memory> MemoryParameter(std::string_view key, std::initializer_list<Memory> kinds);

// The parameter `route`, with choices such as `pinned_to_device`. `suite` gives each route's suite,
// or Suite::kNone to leave it out.
Parameter<Route> RouteParameter(Suite (*suite)(Route));

inline Suite OnlyCommon(Route route) { return route.Common() ? Suite::kQuick : Suite::kNone; }
inline Suite CommonFirst(Route route) { return route.Common() ? Suite::kQuick : Suite::kStandard; }

}  // namespace hipvet

#endif  // HIPVET_SERVER_SCENARIOS_MEMCPY_ROUTES_H_
