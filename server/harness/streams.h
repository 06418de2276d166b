// Streams of every kind, and events, that last until the case ends.
#ifndef HIPVET_SERVER_HARNESS_STREAMS_H_
#define HIPVET_SERVER_HARNESS_STREAMS_H_

#include "server/harness/trial.h"

namespace hipvet {

enum class StreamKind {
  kNull,
  kLegacy,
  kPerThread,
  kCreated,       // hipStreamCreate
  kBlocking,      // hipStreamCreateWithFlags
  kNonBlocking,   // hipStreamCreateWithFlags
  kHighPriority,  // hipStreamCreateWithPriority, blocking
  kLowPriority,   // hipStreamCreateWithPriority, non-blocking
  kCuMask,        // hipExtStreamCreateWithCUMask, with every compute unit
};

// The parameter `stream`, over these kinds.
Parameter<StreamKind> StreamParameter(std::initializer_list<StreamKind> kinds);
const Parameter<StreamKind>& EveryStream();
const Parameter<StreamKind>& EveryCreatedStream();

// On the current device. The caller destroys it, if it is of a created kind.
absl::StatusOr<hipStream_t> CreateStream(const Trial& t, StreamKind kind);

// The same, but the harness destroys it.
absl::StatusOr<hipStream_t> NewStream(Trial& t, StreamKind kind);
void DestroyLater(Trial& t, hipStream_t stream);

absl::StatusOr<hipEvent_t> NewEvent(Trial& t, unsigned flags = hipEventDefault);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_STREAMS_H_
