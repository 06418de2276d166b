// Copies that each read what the one before wrote, with no wait between them.
#include "server/harness/child.h"
#include "server/harness/streams.h"
#include "server/scenarios/memcpy/pieces.h"
#include "server/scenarios/peer_access.h"

namespace hipvet {
namespace {

using enum Memory;

// A million elements. A copy cannot tell their types apart, only their sizes.
const Parameter<size_t> kType("type", {{"char", kMiB},
                                       {"int", kMiB * sizeof(int)},
                                       {"float", kMiB * sizeof(float)},
                                       {"double", kMiB * sizeof(double)}});

struct Stop {
  Memory memory;
  int gpu = -1;
};

// Every stop is checked, so the evidence names the leg that failed.
absl::Status CopyAlong(Trial& t, const std::vector<Stop>& stops, size_t bytes, hipStream_t stream) {
  const Pattern data = t.NewPattern();
  std::vector<Buffer> buffers;
  for (const auto& [memory, gpu] : stops) {
    ASSIGN_OR_RETURN(const Buffer buffer, buffers.empty() ? t.Filled(memory, bytes, data, {gpu})
                                                          : t.Poisoned(memory, bytes, data, {gpu}));
    buffers.push_back(buffer);
  }
  for (size_t leg = 1; leg < buffers.size(); ++leg) {
    const Buffer& from = buffers[leg - 1];
    HIP_TRY(hipMemcpyAsync(buffers[leg].data, from.data, bytes,
                           Direction(from.memory, buffers[leg].memory), stream));
  }
  HIP_TRY(hipStreamSynchronize(stream));
  for (size_t leg = 1; leg < buffers.size(); ++leg) {
    RETURN_IF_ERROR(Within(absl::StrCat("copy=", leg), t.ExpectHolds(buffers[leg], data)));
  }
  return absl::OkStatus();
}

const Parameter<std::vector<Stop>> kPath(
    "path", {{"host", {{kPageable}, {kPageable}, {kPinned}, {kPinned}}},
             {"pageable", {{kPageable}, {kDevice}, {kDevice}, {kPageable}}},
             {"pinned", {{kPinned}, {kDevice}, {kDevice}, {kPinned}}},
             {"registered", {{kRegistered}, {kDevice}, {kDevice}, {kRegistered}}}});

SCENARIO("memcpy/chain", "Copies on one stream each see what the one before wrote.",
         .source = "hip-tests: Unit_hipMemcpyAsync_H2H-H2D-D2H-H2PinMem", .over = {kType, kPath}) {
  return CopyAlong(t, t[kPath], t[kType], t.stream());
}

SCENARIO("memcpy/chain_after_switch", "Copies on a stream work while another device is current.",
         .source = "hip-tests: Unit_hipMemcpyAsync_H2H-H2D-D2H-H2PinMem, DeviceContextChange",
         .over = {kType}, .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, Pairs::kThatCanAccess, [&](int /*current*/, int owner) {
    return CopyAlong(t, {{kPageable}, {kDevice, owner}, {kDevice, owner}, {kPageable}}, t[kType],
                     t.On(owner).stream());
  });
}

SCENARIO("memcpy/chain_through_peer",
         "Copies on one stream keep their order through another GPU's memory.",
         .source = "hip-tests: Unit_hipMemcpyAsync_H2H-H2D-D2H-H2PinMem, PeerGPU", .over = {kType},
         .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, Pairs::kThatCanAccess, [&](int peer, int owner) {
    return CopyAlong(t, {{kPageable}, {kDevice, owner}, {kDevice, peer}, {kPageable}}, t[kType],
                     t.On(owner).stream());
  });
}

SCENARIO(
    "memcpy/peer",
    "Every copy call moves data between every ordered pair of GPUs, with peer access off and on.",
    .source = "hip_runtime_api.h: hipMemcpyPeer, hipMemcpyPeerAsync, hipMemcpy; NVIDIA/nccl#2079",
    .over = {AccessOffAndOn()}, .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, t[AccessOffAndOn()], [&](int from, int to) {
    std::vector<Piece> pieces = {{Call::kPeer, kMiB + 1}, {Call::kPeerAsync, kMiB - 1, 1, 3}};
    for (const size_t bytes : {size_t{1}, 4099 + t.RandomBelow(32 * kKiB)}) {
      for (const Call call : {Call::kPeer, Call::kPeerAsync, Call::kBlocking, Call::kAsync}) {
        pieces.push_back({call, bytes});
        pieces.push_back({call, bytes, t.RandomBelow(16), t.RandomBelow(16), /*by_default=*/true});
      }
    }
    return CopyPieces(t, {kDevice, kDevice}, pieces, {from, to});
  });
}

SCENARIO("memcpy/peer_kernel",
         "With peer access on, a kernel reads and writes the other GPU's memory.",
         .source = "hip_runtime_api.h: hipDeviceEnablePeerAccess", .scope = Scope::kHost,
         .gpus = 2) {
  return ForEachPair(t, Pairs::kWithAccessOn, [&](int gpu, int peer) -> absl::Status {
    constexpr size_t kBytes = 20001;
    const Pattern data = t.NewPattern();
    ASSIGN_OR_RETURN(const Buffer from, t.Filled(kDevice, kBytes, data, {peer}));
    ASSIGN_OR_RETURN(const Buffer to, t.Poisoned(kDevice, kBytes, data, {peer}));
    RETURN_IF_ERROR(t.Launch(kernels::kCopyBytes, ThreadsFor(kBytes), t.On(gpu).stream(), to.data,
                             from.data, kBytes));
    HIP_TRY(hipDeviceSynchronize());
    return t.ExpectHolds(to, data);
  });
}

const Parameter<Memory> kHost = MemoryParameter("host", {kPageable, kPinned});

SCENARIO("memcpy/burst",
         "Hundreds of small copies and kernels that reuse one buffer keep their order with no wait "
         "between them.",
         .source = "hip_runtime_api.h: hipMemcpyAsync; ROCm/rocm-systems#10639", .over = {kHost}) {
  constexpr size_t kSteps = 100;
  constexpr size_t kMostWords = 16;
  ASSIGN_OR_RETURN(const Buffer sent, t.Filled(t[kHost], kSteps * kMostWords * 4, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer back, t.Filled(t[kHost], sent.size, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(back));
  ASSIGN_OR_RETURN(const Buffer device, t.Filled(kDevice, 2 * kMostWords * 4, t.NewPattern()));
  uint32_t* first = device.As<uint32_t>();
  uint32_t* second = first + kMostWords;
  for (size_t at = 0; at < kSteps * kMostWords; at += kMostWords) {
    const size_t words = 1 + t.RandomBelow(kMostWords);
    const uint32_t salt = t.Random();
    MixOnHost(model.As<uint32_t>() + at, sent.As<uint32_t>() + at, words, salt);
    HIP_TRY(hipMemcpyAsync(first, sent.As<uint32_t>() + at, words * 4, hipMemcpyHostToDevice,
                           t.stream()));
    // HIP promises that a copy from pageable memory has read it by now.
    if (t[kHost] == kPageable) std::fill_n(sent.As<uint32_t>() + at, words, 0);
    RETURN_IF_ERROR(
        t.Launch(kernels::kMixWords, ThreadsFor(words), t.stream(), first, first, words, salt));
    HIP_TRY(hipMemcpyAsync(second, first, words * 4, hipMemcpyDeviceToDevice, t.stream()));
    HIP_TRY(hipMemcpyAsync(back.As<uint32_t>() + at, second, words * 4, hipMemcpyDeviceToHost,
                           t.stream()));
  }
  HIP_TRY(hipStreamSynchronize(t.stream()));
  return t.ExpectMatches(
      back, model, [](size_t offset) { return absl::StrCat("step=", offset / (kMostWords * 4)); });
}

absl::Status FreshAfterEvents(Trial& t, int rounds) {
  constexpr size_t kWords = 4096;
  ASSIGN_OR_RETURN(const Buffer device, t.Filled(kDevice, kWords * 4, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer back, t.Filled(kPinned, device.size, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(device));
  ASSIGN_OR_RETURN(hipEvent_t copied, NewEvent(t, hipEventDisableTiming));
  for (int round = 0; round < rounds; ++round) {
    At("round=", round);
    const uint32_t salt = t.Random();
    MixOnHost(model.As<uint32_t>(), model.As<uint32_t>(), kWords, salt);
    RETURN_IF_ERROR(t.Launch(kernels::kMixWords, ThreadsFor(kWords), t.stream(),
                             device.As<uint32_t>(), device.As<uint32_t>(), kWords, salt));
    HIP_TRY(hipMemcpyAsync(back.data, device.data, back.size, hipMemcpyDeviceToHost, t.stream()));
    HIP_TRY(hipEventRecord(copied, t.stream()));
    HIP_TRY(hipEventSynchronize(copied));
    RETURN_IF_ERROR(t.ExpectMatches(back, model));
  }
  return absl::OkStatus();
}

SCENARIO("memcpy/fresh_after_event",
         "Once an event has completed, pinned memory holds what was copied to it before the event.",
         .source = "hip_runtime_api.h: hipEventSynchronize; ROCm/hip#3314") {
  return FreshAfterEvents(t, 200);
}

SCENARIO("memcpy/processes",
         "Copies and events are as reliable while four other processes use the GPU.",
         .source = "hip_runtime_api.h: hipEventSynchronize; ROCm/rocm-systems#5815",
         .suite = Suite::kStandard) {
  return RunInChildren(t, 4, "memcpy/fresh_after_event", {t.gpu()},
                       [&] { return FreshAfterEvents(t, 1000); });
}

}  // namespace
}  // namespace hipvet
