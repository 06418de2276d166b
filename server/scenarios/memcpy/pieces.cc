#include "server/scenarios/memcpy/pieces.h"

#include <cstring>

namespace hipvet {
namespace {

// In the order of Call.
constexpr const char* kCallNames[] = {
    "hipMemcpy",          "hipMemcpyAsync", "hipMemcpyWithStream", "hipMemcpyXtoY",
    "hipMemcpyXtoYAsync", "hipMemcpyPeer",  "hipMemcpyPeerAsync"};

std::string Describe(const Piece& piece) {
  return absl::StrCat("call=", kCallNames[static_cast<int>(piece.call)],
                      piece.by_default ? " kind=default" : "", " bytes=", piece.bytes, " from=+",
                      piece.from_misalignment, " to=+", piece.to_misalignment);
}

absl::Status Copy(const Piece& piece, hipMemcpyKind direction, void* to, void* from, GpuPair gpus,
                  hipStream_t stream) {
  const size_t bytes = piece.bytes;
  const hipMemcpyKind kind = piece.by_default ? hipMemcpyDefault : direction;
  switch (piece.call) {
    case Call::kBlocking:
      HIP_TRY(hipMemcpy(to, from, bytes, kind));
      break;
    case Call::kAsync:
      HIP_TRY(hipMemcpyAsync(to, from, bytes, kind, stream));
      break;
    case Call::kWithStream:
      HIP_TRY(hipMemcpyWithStream(to, from, bytes, kind, stream));
      break;
    case Call::kTyped:
      if (kind == hipMemcpyHostToDevice) HIP_TRY(hipMemcpyHtoD(to, from, bytes));
      if (kind == hipMemcpyDeviceToHost) HIP_TRY(hipMemcpyDtoH(to, from, bytes));
      if (kind == hipMemcpyDeviceToDevice) HIP_TRY(hipMemcpyDtoD(to, from, bytes));
      break;
    case Call::kTypedAsync:
      if (kind == hipMemcpyHostToDevice) HIP_TRY(hipMemcpyHtoDAsync(to, from, bytes, stream));
      if (kind == hipMemcpyDeviceToHost) HIP_TRY(hipMemcpyDtoHAsync(to, from, bytes, stream));
      if (kind == hipMemcpyDeviceToDevice) HIP_TRY(hipMemcpyDtoDAsync(to, from, bytes, stream));
      break;
    case Call::kPeer:
      HIP_TRY(hipMemcpyPeer(to, gpus.to, from, gpus.from, bytes));
      break;
    case Call::kPeerAsync:
      HIP_TRY(hipMemcpyPeerAsync(to, gpus.to, from, gpus.from, bytes, stream));
      break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CopyPieces(Trial& t, Route route, std::span<const Piece> pieces, GpuPair gpus) {
  std::vector<size_t> starts = {0};
  for (const Piece& piece : pieces) starts.push_back(starts.back() + (piece.bytes / 16 + 3) * 16);
  const size_t bytes = starts.back();
  const Locator locate = [&](size_t offset) {
    return Describe(pieces[std::ranges::upper_bound(starts, offset) - starts.begin() - 1]);
  };

  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(const Buffer from, t.Filled(route.from, bytes, data, {gpus.from}));
  ASSIGN_OR_RETURN(const Buffer to, t.Poisoned(route.to, bytes, data, {gpus.to}));
  ASSIGN_OR_RETURN(const Buffer source, t.ModelOf(from));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(to));
  hipStream_t stream = t.On(gpus.from).stream();
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    const size_t read_at = starts[i] + piece.from_misalignment;
    const size_t write_at = starts[i] + piece.to_misalignment;
    std::memcpy(model.data + write_at, source.data + read_at, piece.bytes);
    const absl::Status copied =
        Copy(piece, route.direction(), to.data + write_at, from.data + read_at, gpus, stream);
    if (!copied.ok()) return Within(Describe(piece), copied);
    // Later calls would hide a blocking copy that returned too soon.
    const bool blocks = piece.call == Call::kBlocking || piece.call == Call::kWithStream ||
                        piece.call == Call::kTyped;
    if (blocks && OnHost(route.to) &&
        std::memcmp(to.data + write_at, model.data + write_at, piece.bytes) != 0) {
      RETURN_IF_ERROR(Synchronize(gpus.from));
      RETURN_IF_ERROR(t.ExpectMatches(to, model, locate));
      return Within(Describe(piece),
                    Failure("a blocking copy returned before its data had reached the host"));
    }
  }
  // A blocking copy to the device may return early.
  RETURN_IF_ERROR(Synchronize(gpus.from));
  RETURN_IF_ERROR(Synchronize(gpus.to));
  RETURN_IF_ERROR(t.ExpectMatches(to, model, locate));
  return Within("in the source", t.ExpectHolds(from, data));
}

}  // namespace hipvet
