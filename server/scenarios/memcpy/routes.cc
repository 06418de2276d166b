#include "server/scenarios/memcpy/routes.h"

namespace hipvet {
namespace {

// In the order of Memory.
constexpr const char* kNames[] = {"pageable", "pinned",  "registered",
                                  "mapped",   "managed", "device"};

}  // namespace

bool Route::Common() const {
  const auto [lower, higher] = std::minmax(from, to);
  return higher == Memory::kDevice && (lower <= Memory::kPinned || lower == Memory::kDevice);
}

Parameter<Memory> MemoryParameter(std::string_view key, std::initializer_list<Memory> kinds) {
  std::vector<Choice<Memory>> choices;
  for (const Memory kind : kinds) choices.push_back({kNames[static_cast<int>(kind)], kind});
  return {key, choices};
}

Parameter<Route> RouteParameter(Suite (*suite)(Route)) {
  std::vector<Choice<Route>> choices;
  for (size_t from = 0; from < std::size(kNames); ++from) {
    for (size_t to = 0; to < std::size(kNames); ++to) {
      const Route route = {static_cast<Memory>(from), static_cast<Memory>(to)};
      if (suite(route) == Suite::kNone) continue;
      choices.push_back({absl::StrCat(kNames[from], "_to_", kNames[to]), route, suite(route)});
    }
  }
  return {"route", choices};
}

}  // namespace hipvet
