#ifndef HIPVET_CLIENT_ANALYSIS_WAIVERS_H_
#define HIPVET_CLIENT_ANALYSIS_WAIVERS_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/time/civil_time.h"
#include "absl/time/clock.h"
#include "common/selector.h"

namespace hipvet {

// Leave for some cases not to pass, on some hosts, for some time.
struct Waiver {
  std::string selector_text;
  Selector selector;
  // The scope. Each part that is given must match.
  absl::flat_hash_set<std::string> hosts;
  std::map<int, std::vector<std::string>> facts;  // By Fact: any of these values.
  std::vector<std::string> gpus;                  // As `--devices` names them.

  std::string reason;
  absl::CivilDay expires;  // The last day on which it applies, in UTC.
  bool expired = false;
  int line = 0;
};

// Reads a waiver file. An error names the line.
absl::StatusOr<std::vector<Waiver>> LoadWaivers(const std::string& path,
                                                absl::Time now = absl::Now());

absl::StatusOr<std::vector<Waiver>> ParseWaivers(const std::string& text, absl::Time now);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_WAIVERS_H_
