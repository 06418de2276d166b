#include "server/scenarios/relay.h"

namespace hipvet {

absl::StatusOr<Relay> Relay::Send(Trial& t, hipStream_t stream) {
  Relay relay(t);
  ASSIGN_OR_RETURN(const Gpu* gpu, t.CurrentGpu());
  ASSIGN_OR_RETURN(const Buffer word,
                   t.Unfilled(Memory::kDevice, sizeof(uint32_t), {gpu->ordinal()}));
  relay.on_device_ = word.As<uint32_t>();
  ASSIGN_OR_RETURN(relay.on_host_, t.SharedWords(1));
  RETURN_IF_ERROR(t.Launch(kernels::kStamp, kOneThread, stream, relay.on_device_, relay.value_));
  return relay;
}

absl::StatusOr<Relay> Relay::Through(Trial& t, hipStream_t stream, int round) {
  ASSIGN_OR_RETURN(const Relay relay, Send(t, stream));
  RETURN_IF_ERROR(relay.Fetch(stream, InRound(round)));
  return relay;
}

absl::Status Relay::Fetch(hipStream_t stream, By by) const {
  if (by == By::kKernel) {
    return t_->Launch(kernels::kCopyBytes, {{1}, {sizeof value_}}, stream,
                      reinterpret_cast<uint8_t*>(on_host_), reinterpret_cast<uint8_t*>(on_device_),
                      sizeof value_);
  }
  HIP_TRY(hipMemcpyAsync(on_host_, on_device_, sizeof value_, hipMemcpyDeviceToHost, stream));
  return absl::OkStatus();
}

}  // namespace hipvet
