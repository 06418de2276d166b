#include <thread>

#include "server/harness/gate.h"
#include "server/harness/scenario.h"
#include "server/harness/streams.h"
#include "server/scenarios/relay.h"

namespace hipvet {
namespace {

// In shared memory, since the function may outlive a scenario that fails.
struct HostCall {
  const uint32_t* input;
  uint32_t output, calls, status;

  static void Run(void* self) {
    HostCall& call = *static_cast<HostCall*>(self);
    const uint32_t seen = *call.input;
    std::this_thread::sleep_for(std::chrono::microseconds(30));  // For later work to overtake.
    call.output = seen;
    ++call.calls;
  }
  static void Callback(hipStream_t /*stream*/, hipError_t error, void* self) {
    static_cast<HostCall*>(self)->status = error;
    Run(self);
  }
};

const Parameter<bool> kCallback("call", {{"launch_host_func", false}, {"add_callback", true}});

SCENARIO("stream/host_function",
         "A host function runs once, after the stream's earlier work and before its later work.",
         .source = "hip_runtime_api.h: hipLaunchHostFunc, hipStreamAddCallback",
         .over = {kCallback, EveryStream()}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  return Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
    ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, stream, gate.round()));
    ASSIGN_OR_RETURN(uint32_t* room, t.SharedWords(sizeof(HostCall) / sizeof(uint32_t)));
    ASSIGN_OR_RETURN(uint32_t* after, t.SharedWords(1));
    HostCall& call = *new (room) HostCall{relay.on_host()};
    const int times = gate.round() == 2 ? 2 : 1;  // Equal calls must not be merged.
    for (int i = 0; i < times; ++i) {
      if (t[kCallback]) HIP_TRY(hipStreamAddCallback(stream, HostCall::Callback, &call, 0));
      if (!t[kCallback]) HIP_TRY(hipLaunchHostFunc(stream, HostCall::Run, &call));
    }
    RETURN_IF_ERROR(t.Launch(kernels::kMixWords, kOneThread, stream, after, &call.output, 1, 0));
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(stream));
    VERIFY_EQ(call.calls, times, "the number of calls by the time the stream was done");
    VERIFY_EQ(call.status, hipSuccess, "the status given to the callback");
    VERIFY(call.output == relay.value(), "the host function ran before earlier work was done");
    VERIFY(*after == kernels::Mix(relay.value(), 0),
           "later work ran before the host function had returned");
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace hipvet
