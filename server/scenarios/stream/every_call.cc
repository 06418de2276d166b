// Every asynchronous call must go to the stream that it is given.
#include "server/harness/gate.h"
#include "server/harness/scenario.h"
#include "server/harness/streams.h"
#include "server/scenarios/peer_access.h"
#include "server/scenarios/registered_program.h"
#include "server/scenarios/relay.h"

namespace hipvet {
namespace {

// Each call works on a slot of its own, between two kernels that change every slot. So a call that
// runs early, late or not at all leaves its slot wrong.
class Slots {
 public:
  // A slot is two rows of this many bytes, with as much padding after each.
  static constexpr size_t kRow = 64;
  static constexpr size_t kPitch = 2 * kRow;
  static constexpr size_t kBytes = 2 * kPitch;
  static constexpr size_t kCount = 40;

  struct Slot {
    uint8_t* data;
    uint8_t* model;

    hipPitchedPtr pitched() const { return {data, kPitch, kRow, 2}; }
    uint32_t* words() const { return reinterpret_cast<uint32_t*>(data); }
  };

  absl::Status Prepare(Trial& t) {
    for (const bool on_host : {false, true}) {
      ASSIGN_OR_RETURN(buffers_[on_host], t.Filled(on_host ? Memory::kMapped : Memory::kDevice,
                                                   kCount * kBytes, t.NewPattern()));
      ASSIGN_OR_RETURN(models_[on_host], t.ModelOf(buffers_[on_host]));
    }
    return absl::OkStatus();
  }

  // Also starts handing slots out afresh.
  absl::Status MixAll(Trial& t, hipStream_t stream) {
    constexpr size_t kWords = kCount * kBytes / sizeof(uint32_t);
    taken_ = 0;
    for (const bool on_host : {false, true}) {
      const uint32_t salt = t.Random();
      uint32_t* words = buffers_[on_host].As<uint32_t>();
      MixOnHost(models_[on_host].As<uint32_t>(), models_[on_host].As<uint32_t>(), kWords, salt);
      RETURN_IF_ERROR(
          t.Launch(kernels::kMixWords, ThreadsFor(kWords), stream, words, words, kWords, salt));
    }
    return absl::OkStatus();
  }

  Slot Take(const char* call, bool on_host = false) {
    calls_.at(taken_) = call;
    const size_t offset = taken_++ * kBytes;
    return {buffers_[on_host].data + offset, models_[on_host].data + offset};
  }

  // A destination and a source, with the model as if `rows` rows had been copied.
  std::pair<Slot, Slot> Copied(const char* call, hipMemcpyKind kind, size_t rows = 1) {
    const Slot to = Take(call, kind == hipMemcpyDeviceToHost);
    const Slot from = Take(call, kind == hipMemcpyHostToDevice);
    for (size_t row = 0; row < rows; ++row)
      std::copy_n(from.model + row * kPitch, kRow, to.model + row * kPitch);
    return {to, from};
  }

  // Likewise, as if every byte of `rows` rows had been set to kSetByte.
  static constexpr uint8_t kSetByte = 0x5a;
  Slot Set(const char* call, size_t rows = 1) {
    const Slot to = Take(call);
    for (size_t row = 0; row < rows; ++row) std::fill_n(to.model + row * kPitch, kRow, kSetByte);
    return to;
  }

  // Likewise, as if MixWords had run over a row, with a salt of 1.
  Slot Mixed(const char* call) {
    const Slot slot = Take(call);
    MixOnHost(reinterpret_cast<uint32_t*>(slot.model), reinterpret_cast<uint32_t*>(slot.model),
              kRow / 4, 1);
    return slot;
  }

  absl::Status Verify(Trial& t) const {
    const Locator locate = [&](size_t offset) {
      return absl::StrCat("call=", calls_[offset / kBytes]);
    };
    RETURN_IF_ERROR(t.ExpectMatches(buffers_[0], models_[0], locate));
    return t.ExpectMatches(buffers_[1], models_[1], locate);
  }

 private:
  Buffer buffers_[2], models_[2];
  std::array<std::string_view, kCount> calls_;
  size_t taken_ = 0;
};

constexpr size_t kRow = Slots::kRow;
constexpr size_t kPitch = Slots::kPitch;
constexpr hipExtent kBox = {kRow, 2, 1};

absl::Status QueueCopies(const Trial& t, Slots& slots, hipStream_t stream) {
  Slots::Slot to = {};
  Slots::Slot from = {};
  std::tie(to, from) = slots.Copied("hipMemcpyHtoDAsync", hipMemcpyHostToDevice);
  HIP_TRY(hipMemcpyHtoDAsync(to.data, from.data, kRow, stream));
  std::tie(to, from) = slots.Copied("hipMemcpyDtoHAsync", hipMemcpyDeviceToHost);
  HIP_TRY(hipMemcpyDtoHAsync(to.data, from.data, kRow, stream));
  std::tie(to, from) = slots.Copied("hipMemcpyDtoDAsync", hipMemcpyDeviceToDevice);
  HIP_TRY(hipMemcpyDtoDAsync(to.data, from.data, kRow, stream));
  std::tie(to, from) = slots.Copied("hipMemcpyPeerAsync", hipMemcpyDeviceToDevice);
  HIP_TRY(hipMemcpyPeerAsync(to.data, t.gpu(), from.data, t.gpu(), kRow, stream));
  for (const hipMemcpyKind kind :
       {hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice}) {
    std::tie(to, from) = slots.Copied("hipMemcpy2DAsync", kind, 2);
    HIP_TRY(hipMemcpy2DAsync(to.data, kPitch, from.data, kPitch, kRow, 2, kind, stream));
    std::tie(to, from) = slots.Copied("hipMemcpy3DAsync", kind, 2);
    const hipMemcpy3DParms copy = {
        .srcPtr = from.pitched(), .dstPtr = to.pitched(), .extent = kBox, .kind = kind};
    HIP_TRY(hipMemcpy3DAsync(&copy, stream));
  }
  return absl::OkStatus();
}

absl::Status QueueMemsets(Slots& slots, hipStream_t stream) {
  constexpr uint8_t kByte = Slots::kSetByte;
  HIP_TRY(hipMemsetAsync(slots.Set("hipMemsetAsync").data, kByte, kRow, stream));
  HIP_TRY(hipMemsetD8Async(slots.Set("hipMemsetD8Async").data, kByte, kRow, stream));
  HIP_TRY(hipMemsetD16Async(slots.Set("hipMemsetD16Async").data, kByte * 0x0101, kRow / 2, stream));
  HIP_TRY(
      hipMemsetD32Async(slots.Set("hipMemsetD32Async").data, kByte * 0x01010101, kRow / 4, stream));
  HIP_TRY(hipMemset2DAsync(slots.Set("hipMemset2DAsync", 2).data, kPitch, kByte, kRow, 2, stream));
  HIP_TRY(hipMemset3DAsync(slots.Set("hipMemset3DAsync", 2).pitched(), kByte, kBox, stream));
  return absl::OkStatus();
}

absl::Status QueueSymbolCopies(const RegisteredProgram& program, Slots& slots, hipStream_t stream) {
  const auto [to, from] =
      slots.Copied("hipMemcpyToSymbolAsync or hipMemcpyFromSymbolAsync", hipMemcpyDeviceToDevice);
  HIP_TRY(hipMemcpyToSymbolAsync(program.variable, from.data, kRow, 0, hipMemcpyDeviceToDevice,
                                 stream));
  HIP_TRY(hipMemcpyFromSymbolAsync(to.data, program.variable, kRow, 0, hipMemcpyDeviceToDevice,
                                   stream));
  uint32_t* words = slots.Mixed("hipLaunchKernel").words();
  uint32_t count = kRow / 4;
  uint32_t salt = 1;
  void* arguments[] = {static_cast<void*>(&words), static_cast<void*>(&words), &count, &salt};
  HIP_TRY(hipLaunchKernel(program.mix_words, {1}, {count}, arguments, 0, stream));
  return absl::OkStatus();
}

absl::Status InTurn(Trial& t, absl::FunctionRef<absl::Status(Slots&, hipStream_t)> queue) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  Slots slots;
  RETURN_IF_ERROR(slots.Prepare(t));
  return Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
    RETURN_IF_ERROR(slots.MixAll(t, stream));
    RETURN_IF_ERROR(queue(slots, stream));
    RETURN_IF_ERROR(slots.MixAll(t, stream));
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(stream));
    return slots.Verify(t);
  });
}

SCENARIO("stream/every_call",
         "Every asynchronous copy and memset, and a cooperative launch, takes its turn in the "
         "stream that it is given.",
         .source = "hip_runtime_api.h: the stream parameter of each call",
         .over = {EveryStream()}) {
  return InTurn(t, [&](Slots& slots, hipStream_t stream) -> absl::Status {
    RETURN_IF_ERROR(QueueCopies(t, slots, stream));
    RETURN_IF_ERROR(QueueMemsets(slots, stream));
    if (t.properties().cooperativeLaunch == 0) return absl::OkStatus();
    uint32_t* words = slots.Mixed("hipModuleLaunchCooperativeKernel").words();
    return t.Launch(kernels::kMixWords, {{1}, {kRow / 4}, 0, /*cooperative=*/true}, stream, words,
                    words, kRow / 4, 1);
  });
}

SCENARIO("stream/every_registered_call",
         "hipLaunchKernel and asynchronous copies of symbols take their turn in the stream that "
         "they are given.",
         .source =
             "hip_runtime_api.h: hipLaunchKernel, hipMemcpyToSymbolAsync, hipMemcpyFromSymbolAsync",
         .over = {EveryStream()}) {
  ASSIGN_OR_RETURN(const RegisteredProgram program, Registered(t));
  return InTurn(t, [&](Slots& slots, hipStream_t stream) {
    return QueueSymbolCopies(program, slots, stream);
  });
}

SCENARIO("stream/peer_copy_in_turn",
         "An asynchronous copy between two GPUs takes its turn in the stream that it is given.",
         .source = "hip_runtime_api.h: hipMemcpyPeerAsync", .over = {AccessOffAndOn()},
         .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, t[AccessOffAndOn()], [&](int gpu, int peer) -> absl::Status {
    ASSIGN_OR_RETURN(const Buffer away,
                     t.Filled(Memory::kDevice, sizeof(uint32_t), t.NewPattern(), {peer}));
    hipStream_t stream = t.On(gpu).stream();
    return Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
      ASSIGN_OR_RETURN(const Relay relay, Relay::Send(t, stream));
      HIP_TRY(hipMemcpyPeerAsync(away.data, peer, relay.on_device(), gpu, away.size, stream));
      RETURN_IF_ERROR(t.Launch(kernels::kStamp, kOneThread, stream, relay.on_device(), 0));
      HIP_TRY(hipMemcpyPeerAsync(relay.on_device(), gpu, away.data, peer, away.size, stream));
      RETURN_IF_ERROR(relay.Fetch(stream, Relay::By::kKernel));
      gate.OpenAfter();
      HIP_TRY(hipStreamSynchronize(stream));
      VERIFY(relay.Arrived(), "a copy to or from the peer was lost, or ran out of turn");
      return absl::OkStatus();
    });
  });
}

}  // namespace
}  // namespace hipvet
