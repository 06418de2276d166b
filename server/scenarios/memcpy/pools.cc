// Allocating and freeing in stream order.
#include "server/harness/gate.h"
#include "server/harness/scenario.h"
#include "server/harness/streams.h"
#include "server/scenarios/peer_access.h"

namespace hipvet {
namespace {

using enum Memory;

constexpr size_t kBytes = 4099;

absl::Status RequirePools(const Trial& t, int gpu) {
  return t.On(gpu).properties().memoryPoolsSupported != 0 ? absl::OkStatus()
                                                          : Unsupported(kNoMemoryPools);
}

const Parameter<StreamKind> kStream = StreamParameter(
    {StreamKind::kNull, StreamKind::kPerThread, StreamKind::kCreated, StreamKind::kNonBlocking});

SCENARIO("memcpy/stream_ordered_allocation",
         "Memory from hipMallocAsync is the stream's own from then until its hipFreeAsync.",
         .source = "hip_runtime_api.h: hipMallocAsync, hipFreeAsync", .over = {kStream}) {
  RETURN_IF_ERROR(RequirePools(t, t.gpu()));
  constexpr size_t kBlocks = 4;
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[kStream]));
  ASSIGN_OR_RETURN(Buffer sent, t.Unfilled(kPinned, kBlocks * kBytes));
  ASSIGN_OR_RETURN(Buffer back, t.Unfilled(kPinned, kBlocks * kBytes));
  // The first block is filled before the gate, so that what happens to it too early shows.
  void* blocks[kBlocks] = {};
  const auto fill = [&](size_t i) -> absl::Status {
    HIP_TRY(hipMallocAsync(&blocks[i], kBytes, stream));
    HIP_TRY(
        hipMemcpyAsync(blocks[i], sent.data + i * kBytes, kBytes, hipMemcpyHostToDevice, stream));
    return absl::OkStatus();
  };
  const auto start_round = [&]() -> absl::Status {
    RETURN_IF_ERROR(t.Fill(sent, t.NewPattern()));
    RETURN_IF_ERROR(t.Poison(back, sent.background));
    RETURN_IF_ERROR(fill(0));
    HIP_TRY(hipStreamSynchronize(stream));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(start_round());
  RETURN_IF_ERROR(Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
    // Two blocks are live at a time, and each may be reused while its work is still queued.
    for (size_t i = 0; i < kBlocks; ++i) {
      if (i + 1 < kBlocks) RETURN_IF_ERROR(fill(i + 1));
      HIP_TRY(
          hipMemcpyAsync(back.data + i * kBytes, blocks[i], kBytes, hipMemcpyDeviceToHost, stream));
      HIP_TRY(hipFreeAsync(blocks[i], stream));
    }
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(stream));
    RETURN_IF_ERROR(t.ExpectHolds(back, sent.background));
    return start_round();
  }));
  HIP_TRY(hipFreeAsync(blocks[0], stream));
  return absl::OkStatus();
}

SCENARIO("memcpy/pool_across_streams",
         "A block that one stream has yet to free is not written by another that allocates.",
         .source = "hip_runtime_api.h: hipMallocAsync, hipFreeAsync") {
  RETURN_IF_ERROR(RequirePools(t, t.gpu()));
  ASSIGN_OR_RETURN(hipStream_t owner, NewStream(t, StreamKind::kNonBlocking));
  ASSIGN_OR_RETURN(hipStream_t other, NewStream(t, StreamKind::kNonBlocking));
  ASSIGN_OR_RETURN(Buffer sent, t.Unfilled(kPinned, kBytes));
  ASSIGN_OR_RETURN(Buffer back, t.Unfilled(kPinned, kBytes));
  void* block = nullptr;
  const auto start_round = [&]() -> absl::Status {
    RETURN_IF_ERROR(t.Fill(sent, t.NewPattern()));
    RETURN_IF_ERROR(t.Poison(back, sent.background));
    HIP_TRY(hipMallocAsync(&block, kBytes, owner));
    HIP_TRY(hipMemcpyAsync(block, sent.data, kBytes, hipMemcpyHostToDevice, owner));
    HIP_TRY(hipStreamSynchronize(owner));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(start_round());
  RETURN_IF_ERROR(Gate::Delay(t, owner, [&](Gate& gate) -> absl::Status {
    HIP_TRY(hipMemcpyAsync(back.data, block, kBytes, hipMemcpyDeviceToHost, owner));
    HIP_TRY(hipFreeAsync(block, owner));
    // The runtime may hand out the same block, if it makes this stream wait.
    void* next = nullptr;
    HIP_TRY(hipMallocAsync(&next, kBytes, other));
    HIP_TRY(hipMemsetAsync(next, 0, kBytes, other));
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(owner));
    HIP_TRY(hipFreeAsync(next, other));
    HIP_TRY(hipStreamSynchronize(other));
    RETURN_IF_ERROR(t.ExpectHolds(back, sent.background));
    return start_round();
  }));
  HIP_TRY(hipFreeAsync(block, owner));
  return absl::OkStatus();
}

SCENARIO("memcpy/pool_owner",
         "hipMallocAsync takes memory from its stream's GPU, whichever is current.",
         .source = "hip_runtime_api.h: hipMallocAsync", .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, Pairs::kAll, [&](int /*current*/, int owner) -> absl::Status {
    RETURN_IF_ERROR(RequirePools(t, owner));
    hipStream_t stream = t.On(owner).stream();
    void* block = nullptr;
    hipPointerAttribute_t attributes{};
    HIP_TRY(hipMallocAsync(&block, kBytes, stream));
    HIP_TRY(hipStreamSynchronize(stream));
    HIP_TRY(hipPointerGetAttributes(&attributes, block));
    HIP_TRY(hipFreeAsync(block, stream));
    VERIFY_EQ(attributes.device, owner, "the device that owns the block");
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace hipvet
