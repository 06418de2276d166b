#ifndef HIPVET_SERVER_DAEMON_IDLE_MEMORY_H_
#define HIPVET_SERVER_DAEMON_IDLE_MEMORY_H_

#include <cstdint>

namespace hipvet::daemon {

// Gives back the memory that work has left resident.
class IdleMemory {
 public:
  // Costs next to nothing unless there has been work since the last time.
  void Release();

 private:
  int64_t faults_ = 0;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_IDLE_MEMORY_H_
