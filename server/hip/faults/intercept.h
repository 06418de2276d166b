// Lets one fault see every call of a family.
#ifndef HIPVET_SERVER_HIP_FAULTS_INTERCEPT_H_
#define HIPVET_SERVER_HIP_FAULTS_INTERCEPT_H_

#include "server/hip/faults/fault.h"  // IWYU pragma: export

namespace hipvet::faults {

// hipMemcpy, hipMemcpyAsync or hipMemcpyWithStream.
struct Copy {
  enum Call { kBlocking, kAsync, kWithStream };

  Call call;
  char* to;
  const char* from;
  size_t bytes;
  hipMemcpyKind kind;
  hipStream_t stream;

  hipError_t Run() const;
  // Runs it and waits, after which a destination on the host can be tampered with.
  hipError_t Finish() const;
  // The copy of only `count` bytes from `offset` on.
  Copy Part(size_t offset, size_t count) const {
    return {call, to + offset, from + offset, count, kind, stream};
  }
  bool Between(hipMemoryType source, hipMemoryType destination) const;
};

struct Launch {
  hipFunction_t function;
  dim3 grid, block;
  unsigned shared_bytes;
  hipStream_t stream;
  void** arguments;

  hipError_t Run() const;
  unsigned threads() const { return block.x * block.y * block.z; }
};

void InterceptCopies(HipApi& api, hipError_t (*handler)(Copy));
void InterceptLaunches(HipApi& api, hipError_t (*handler)(Launch));

// Calls `note` before each call that queues work, other than an event's record or wait.
void WatchQueuedWork(HipApi& api, void (*note)(hipStream_t));
// Calls `note` with each stream that one of the three portable calls creates.
void WatchNewStreams(HipApi& api, void (*note)(hipStream_t));

inline uintptr_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

int CurrentDevice();

// Makes PeerAccessOn() say whether the latest change of peer access enabled it.
void WatchPeerAccess(HipApi& api);
bool PeerAccessOn();

// What a real pointer is, with hipMemoryTypeUnregistered for pageable memory.
hipMemoryType TypeOf(const void* pointer);

// False for the null, legacy and per-thread streams.
bool IsCreated(hipStream_t stream);
bool IsCapturing(hipStream_t stream);

// Also false during a capture, which asking would spoil.
bool IsLive(hipStream_t stream);
bool IsNonBlocking(hipStream_t stream);
bool IsHighPriority(hipStream_t stream);

bool IsOnCurrentDevice(hipStream_t stream);
inline bool IsLiveHere(hipStream_t stream) { return IsLive(stream) && IsOnCurrentDevice(stream); }

// A stream of the current device that has no order with any other.
hipStream_t SideStream();

}  // namespace hipvet::faults

#endif  // HIPVET_SERVER_HIP_FAULTS_INTERCEPT_H_
