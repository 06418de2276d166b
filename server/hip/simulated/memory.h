#ifndef HIPVET_SERVER_HIP_SIMULATED_MEMORY_H_
#define HIPVET_SERVER_HIP_SIMULATED_MEMORY_H_

#include "server/hip/simulated/machine.h"

namespace hipvet::simulated {

// hipMemoryTypeUnregistered for pageable memory.
hipMemoryType TypeOf(const void* pointer);

}  // namespace hipvet::simulated

#endif  // HIPVET_SERVER_HIP_SIMULATED_MEMORY_H_
