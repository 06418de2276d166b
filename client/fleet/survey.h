#ifndef HIPVET_CLIENT_FLEET_SURVEY_H_
#define HIPVET_CLIENT_FLEET_SURVEY_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/fleet/connection.h"

namespace hipvet {

// Gives `take` each host's answer as it comes, with the host's index.
void DescribeHosts(
    const Network& network, const std::vector<InventoryHost>& hosts,
    absl::FunctionRef<void(size_t, const absl::StatusOr<v1::DescribeHostResponse>&)> take);

// The same for each host's newest `limit` jobs.
void ListJobsOfHosts(
    const Network& network, const std::vector<InventoryHost>& hosts, uint32_t limit,
    absl::FunctionRef<void(size_t, const absl::StatusOr<v1::ListJobsResponse>&)> take);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_SURVEY_H_
