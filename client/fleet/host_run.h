#ifndef HIPVET_CLIENT_FLEET_HOST_RUN_H_
#define HIPVET_CLIENT_FLEET_HOST_RUN_H_

#include "client/fleet/fleet.h"
#include "client/fleet/task.h"

namespace hipvet {

// Sees one host through the run.
Task<> RunHost(Fleet& fleet, size_t position);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_HOST_RUN_H_
