#ifndef HIPVET_SERVER_HOST_PROCESSES_H_
#define HIPVET_SERVER_HOST_PROCESSES_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "server/host/sysfs.h"

namespace hipvet::host {

struct ProcessFacts {
  // Empty if /proc hides it.
  std::string name;
  // It is a hipvet-worker, of any daemon, or descends from one.
  bool ours = false;
  bool exiting = false;
};

// By their numbers in this PID namespace.
using Processes = std::map<uint32_t, ProcessFacts>;

// Whether this is the machine's first PID namespace, whose numbers drivers use.
bool InHostPidNamespace(const Path& root);

// Those of `pids` that exist.
Processes ReadProcesses(const Path& root, const std::set<uint32_t>& pids);

// All of ours, and those of `pids` that have a GPU's device file open. In a container that is the
// only sign that a driver's number means the process that has it here.
Processes ReadContainerProcesses(const Path& root, const std::set<uint32_t>& pids);

// The most that CUDA's managed memory can take for the process. NVML charges it to nobody.
uint64_t ReadManagedBytes(const Path& root, uint32_t pid);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_PROCESSES_H_
