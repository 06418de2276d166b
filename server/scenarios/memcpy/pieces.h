// Many copies into one buffer, with gaps between them, and one check of all of it.
#ifndef HIPVET_SERVER_SCENARIOS_MEMCPY_PIECES_H_
#define HIPVET_SERVER_SCENARIOS_MEMCPY_PIECES_H_

#include <span>

#include "server/scenarios/memcpy/routes.h"

namespace hipvet {

enum class Call {
  kBlocking,    // hipMemcpy
  kAsync,       // hipMemcpyAsync
  kWithStream,  // hipMemcpyWithStream
  kTyped,       // hipMemcpyHtoD, DtoH or DtoD
  kTypedAsync,
  kPeer,
  kPeerAsync,
};

struct Piece {
  Call call;
  size_t bytes;
  size_t from_misalignment = 0;  // Below 16.
  size_t to_misalignment = 0;
  bool by_default = false;  // Pass hipMemcpyDefault rather than the direction.
};

struct GpuPair {
  int from, to;
};

// Asynchronous pieces go to the stream of the source's GPU, which must be current.
absl::Status CopyPieces(Trial& t, Route route, std::span<const Piece> pieces, GpuPair gpus);

inline absl::Status CopyPieces(Trial& t, Route route, std::span<const Piece> pieces) {
  return CopyPieces(t, route, pieces, {t.gpu(), t.gpu()});
}

}  // namespace hipvet

#endif  // HIPVET_SERVER_SCENARIOS_MEMCPY_PIECES_H_
