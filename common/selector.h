#ifndef HIPVET_COMMON_SELECTOR_H_
#define HIPVET_COMMON_SELECTOR_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hipvet {

// The `area/scenario` of a case's name.
std::string_view ScenarioOf(std::string_view case_name);

// The `area` of a case's or a scenario's name.
std::string_view AreaOf(std::string_view name);

// A path prefix and any subset of parameters: `memcpy`, `memcpy/round_trip:host=pinned`.
class Selector {
 public:
  static absl::StatusOr<Selector> Parse(std::string_view text);

  bool Matches(std::string_view case_name) const;

  // Whether the path is this case's scenario in full, rather than its area.
  bool Names(std::string_view case_name) const { return ScenarioOf(case_name) == path_; }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::vector<std::string> parameters_;  // Each is `key=value`.
};

}  // namespace hipvet

#endif  // HIPVET_COMMON_SELECTOR_H_
