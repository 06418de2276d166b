// Other processes, on the same runtime as the case's own.
#ifndef HIPVET_SERVER_HARNESS_CHILD_H_
#define HIPVET_SERVER_HARNESS_CHILD_H_

#include <map>
#include <string>
#include <vector>

#include "server/harness/trial.h"

namespace hipvet {

// The GPUs that this process sees, and that a new one sees with these variables set, as PCI
// address and UUID in the order of their ordinals.
std::vector<std::string> OwnDevices(const Trial& t);
absl::StatusOr<std::vector<std::string>> DevicesOfChild(
    const Trial& t, const std::map<std::string, std::string>& variables);

// Runs a case in `count` new processes at once, each with its own seed, while this one runs
// `meanwhile`. A child that does not pass decides the outcome.
absl::Status RunInChildren(Trial& t, int count, std::string_view case_name,
                           const std::vector<int>& gpus,
                           absl::FunctionRef<absl::Status()> meanwhile);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_CHILD_H_
