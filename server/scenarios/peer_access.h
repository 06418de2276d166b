#ifndef HIPVET_SERVER_SCENARIOS_PEER_ACCESS_H_
#define HIPVET_SERVER_SCENARIOS_PEER_ACCESS_H_

#include "server/harness/trial.h"

namespace hipvet {

enum class Pairs {
  kAll,
  kThatCanAccess,  // The first can access the second's memory.
  kWithAccessOn,   // And that is enabled while `body` runs.
};

const Parameter<Pairs>& AccessOffAndOn();

// Calls body(first, second) for each ordered pair of the case's GPUs, with the first current. The
// case is unsupported if there is no such pair.
absl::Status ForEachPair(Trial& t, Pairs pairs, absl::FunctionRef<absl::Status(int, int)> body);

}  // namespace hipvet

#endif  // HIPVET_SERVER_SCENARIOS_PEER_ACCESS_H_
