// What must wait for what. The earlier work is held behind a gate, so the later work has every
// chance to overtake it.
#include "server/harness/gate.h"
#include "server/harness/scenario.h"
#include "server/harness/streams.h"
#include "server/scenarios/relay.h"

namespace hipvet {
namespace {

using enum StreamKind;

SCENARIO(
    "stream/order",
    "Kernels, copies and memsets on one stream run one after another, in the order of their calls.",
    .source = "HIP programming guide: Asynchronous concurrent execution", .over = {EveryStream()}) {
  constexpr size_t kWords = 1024;
  constexpr size_t kBytes = kWords * sizeof(uint32_t);
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  ASSIGN_OR_RETURN(const Buffer device, t.Filled(Memory::kDevice, 2 * kBytes, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer sent, t.Filled(Memory::kPinned, kBytes / 4, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer back, t.Filled(Memory::kPinned, kBytes, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.Filled(Memory::kPageable, kBytes, device.background));
  uint32_t* words = device.As<uint32_t>();
  uint32_t* expected = model.As<uint32_t>();
  // A kernel between each two steps makes every exchange of them change the result.
  const auto mix = [&](uint32_t* on_device) {
    const uint32_t salt = t.Random();
    MixOnHost(expected, expected, kWords, salt);
    return t.Launch(kernels::kMixWords, ThreadsFor(kWords), stream, words, on_device, kWords, salt);
  };
  return Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
    RETURN_IF_ERROR(mix(words));
    const uint32_t value = t.Random();
    HIP_TRY(hipMemsetD32Async(words, value, kWords / 4, stream));
    std::fill_n(expected, kWords / 4, value);
    RETURN_IF_ERROR(mix(words));
    HIP_TRY(
        hipMemcpyAsync(words + kWords / 2, sent.data, sent.size, hipMemcpyHostToDevice, stream));
    std::copy_n(sent.As<uint32_t>(), kWords / 4, expected + kWords / 2);
    RETURN_IF_ERROR(mix(words));
    HIP_TRY(hipMemcpyAsync(words + kWords, words, kBytes, hipMemcpyDeviceToDevice, stream));
    RETURN_IF_ERROR(mix(words + kWords));
    HIP_TRY(hipMemcpyAsync(back.data, words, kBytes, hipMemcpyDeviceToHost, stream));
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(stream));
    return t.ExpectMatches(back, model);
  });
}

// `link` is called between the first stream's work and the second's.
absl::Status ShowFollows(Trial& t, hipStream_t first, hipStream_t second,
                         std::string_view complaint, absl::FunctionRef<absl::Status()> link) {
  return Gate::Delay(t, first, [&](Gate& gate) -> absl::Status {
    ASSIGN_OR_RETURN(const Relay relay, Relay::Send(t, first));
    RETURN_IF_ERROR(link());
    RETURN_IF_ERROR(relay.Fetch(second, Relay::InRound(gate.round())));
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(second));
    VERIFY(relay.Arrived(), complaint);
    return absl::OkStatus();
  });
}

// `idle` and the non-blocking streams that callers pass have no implicit order with any stream.
absl::Status ShowWaitsForEvent(Trial& t, hipStream_t source, hipStream_t waiter,
                               std::string_view complaint) {
  hipStream_t idle = t.On(t.gpu()).service_stream();
  ASSIGN_OR_RETURN(hipEvent_t event, NewEvent(t, hipEventDisableTiming));
  return ShowFollows(t, source, waiter, complaint, [&]() -> absl::Status {
    HIP_TRY(hipEventRecord(event, source));
    HIP_TRY(hipStreamWaitEvent(waiter, event, 0));
    HIP_TRY(hipEventRecord(event, idle));  // Too late to matter.
    return absl::OkStatus();
  });
}

SCENARIO(
    "stream/wait_event",
    "After hipStreamWaitEvent, a stream's work waits for what the event had captured at that call.",
    .source = "hip_runtime_api.h: hipStreamWaitEvent", .over = {EveryStream()}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  ASSIGN_OR_RETURN(hipStream_t other, NewStream(t, kNonBlocking));
  RETURN_IF_ERROR(ShowWaitsForEvent(t, other, stream, "the stream did not wait for the event"));
  if (stream == hipStreamLegacy) return absl::OkStatus();  // That direction is the next scenario.
  return ShowWaitsForEvent(t, stream, other, "another stream did not wait for this one's event");
}

SCENARIO("stream/wait_chain",
         "An event on a stream that only waits for another event completes after that one, each "
         "time that both are recorded.",
         .source = "hip_runtime_api.h: hipStreamWaitEvent, hipEventRecord") {
  hipStream_t streams[3] = {};
  for (hipStream_t& stream : streams) {
    ASSIGN_OR_RETURN(stream, NewStream(t, kNonBlocking));
  }
  ASSIGN_OR_RETURN(hipEvent_t first, NewEvent(t, hipEventDisableTiming));
  ASSIGN_OR_RETURN(hipEvent_t second, NewEvent(t, hipEventDisableTiming));
  return ShowFollows(t, streams[0], streams[2], "the last stream did not wait for the first",
                     [&]() -> absl::Status {
                       HIP_TRY(hipEventRecord(first, streams[0]));
                       HIP_TRY(hipStreamWaitEvent(streams[1], first, 0));
                       HIP_TRY(hipEventRecord(second, streams[1]));
                       HIP_TRY(hipStreamWaitEvent(streams[2], second, 0));
                       return absl::OkStatus();
                     });
}

SCENARIO("stream/wait_legacy_event",
         "A stream can wait for an event that was recorded on hipStreamLegacy.",
         .source = "hip_runtime_api.h: hipStreamWaitEvent, hipStreamLegacy",
         .needs = {Capability::kLegacyStream, Capability::kLegacyEvents}) {
  ASSIGN_OR_RETURN(hipStream_t other, NewStream(t, kNonBlocking));
  return ShowWaitsForEvent(t, hipStreamLegacy, other, "the stream did not wait for the event");
}

SCENARIO(
    "stream/wait_event_across_devices", "A stream waits for an event of another GPU.",
    .source =
        "hip_runtime_api.h: hipStreamWaitEvent; HIP programming guide: Multi-device management",
    .scope = Scope::kHost, .gpus = 2) {
  for (size_t i = 0; i < t.gpus().size(); ++i) {
    const int first = t.gpus()[i];
    const int second = t.gpus()[(i + 1) % t.gpus().size()];
    At("gpus=", first, ",", second);
    HIP_TRY(hipSetDevice(first));
    ASSIGN_OR_RETURN(hipEvent_t event, NewEvent(t));
    hipStream_t stream = t.On(first).stream();
    RETURN_IF_ERROR(Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
      ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, stream));
      HIP_TRY(hipEventRecord(event, stream));
      return OnDevice(second, [&]() -> absl::Status {
        ASSIGN_OR_RETURN(uint32_t* seen, t.SharedWords(1));
        HIP_TRY(hipStreamWaitEvent(t.On(second).stream(), event, 0));
        RETURN_IF_ERROR(t.Launch(kernels::kMixWords, kOneThread, t.On(second).stream(), seen,
                                 relay.on_host(), 1, 0));
        gate.OpenAfter();
        HIP_TRY(hipStreamSynchronize(t.On(second).stream()));
        VERIFY(*seen == kernels::Mix(relay.value(), 0),
               "the stream did not wait for the other GPU's event");
        return absl::OkStatus();
      });
    }));
  }
  return absl::OkStatus();
}

const Parameter<StreamKind> kDefault("default", {{"null", kNull}, {"legacy", kLegacy}});
const Parameter<StreamKind> kBlockingStream =
    StreamParameter({kPerThread, kCreated, kBlocking, kHighPriority, kCuMask});

SCENARIO("stream/implicit_order",
         "Work on the null stream waits for earlier work on blocking streams, and theirs for its.",
         .source =
             "hip_runtime_api.h: hipStreamCreate, hipStreamDefault; HIP programming guide: "
             "Asynchronous concurrent execution",
         .over = {kDefault, kBlockingStream}) {
  ASSIGN_OR_RETURN(hipStream_t null_stream, NewStream(t, t[kDefault]));
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[kBlockingStream]));
  RETURN_IF_ERROR(ShowFollows(t, stream, null_stream,
                              "the null stream did not wait for a blocking stream",
                              absl::OkStatus));
  return ShowFollows(t, null_stream, stream, "a blocking stream did not wait for the null stream",
                     absl::OkStatus);
}

SCENARIO("stream/null_synchronize", "Synchronising the null stream waits for blocking streams too.",
         .source = "hip_runtime_api.h: hipStreamSynchronize") {
  return Gate::Delay(t, t.stream(), [&](Gate& gate) -> absl::Status {
    ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, t.stream(), gate.round()));
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(nullptr));
    VERIFY(relay.Arrived(), "the wait ended before a blocking stream's work was done");
    return absl::OkStatus();
  });
}

const Parameter<Memory> kHost("host",
                              {{"pageable", Memory::kPageable}, {"pinned", Memory::kPinned}});
enum class Blocking { kMemcpy, kWithStream, kTyped, k2d, k3d };

const Parameter<Blocking> kCall("call", {{"memcpy", Blocking::kMemcpy},
                                         {"with_stream", Blocking::kWithStream},
                                         {"typed", Blocking::kTyped},
                                         {"2d", Blocking::k2d},
                                         {"3d", Blocking::k3d}});

absl::Status Copy(const Trial& t, void* to, void* from, size_t bytes, hipMemcpyKind kind) {
  const hipMemcpy3DParms box = {.srcPtr = {from, bytes, bytes, 1},
                                .dstPtr = {to, bytes, bytes, 1},
                                .extent = {bytes, 1, 1},
                                .kind = kind};
  switch (t[kCall]) {
    case Blocking::kMemcpy:
      HIP_TRY(hipMemcpy(to, from, bytes, kind));
      break;
    case Blocking::kWithStream:
      HIP_TRY(hipMemcpyWithStream(to, from, bytes, kind, t.stream()));
      break;
    case Blocking::kTyped:
      if (kind == hipMemcpyHostToDevice) HIP_TRY(hipMemcpyHtoD(to, from, bytes));
      if (kind == hipMemcpyDeviceToHost) HIP_TRY(hipMemcpyDtoH(to, from, bytes));
      break;
    case Blocking::k2d:
      HIP_TRY(hipMemcpy2D(to, bytes, from, bytes, bytes, 1, kind));
      break;
    case Blocking::k3d:
      HIP_TRY(hipMemcpy3D(&box));
      break;
  }
  return absl::OkStatus();
}

// Only the last word is watched: it is the last to be read and to arrive.
absl::Status ShowBlocking(Trial& t, size_t bytes) {
  ASSIGN_OR_RETURN(const Buffer host, t.Unfilled(t[kHost], bytes));
  ASSIGN_OR_RETURN(const Buffer device, t.Unfilled(Memory::kDevice, bytes));
  ASSIGN_OR_RETURN(uint32_t* seen, t.SharedWords(1));
  const size_t last = bytes / sizeof(uint32_t) - 1;
  uint32_t& on_host = host.As<uint32_t>()[last];
  uint32_t* on_device = device.As<uint32_t>() + last;
  RETURN_IF_ERROR(Gate::Delay(t, t.stream(), [&](Gate& gate) -> absl::Status {
    const uint32_t value = t.Random();
    RETURN_IF_ERROR(t.Launch(kernels::kStamp, kOneThread, t.stream(), on_device, value));
    on_host = ~value;
    gate.OpenAfter();
    RETURN_IF_ERROR(Copy(t, host.data, device.data, bytes, hipMemcpyDeviceToHost));
    VERIFY(on_host == value, "a copy to the host overtook earlier work, or returned early");
    return absl::OkStatus();
  }));
  return Gate::Delay(t, t.stream(), [&](Gate& gate) -> absl::Status {
    const uint32_t value = t.Random();
    RETURN_IF_ERROR(t.Launch(kernels::kStamp, kOneThread, t.stream(), on_device, ~value));
    on_host = value;
    gate.OpenAfter();
    RETURN_IF_ERROR(Copy(t, device.data, host.data, bytes, hipMemcpyHostToDevice));
    on_host = ~value;
    RETURN_IF_ERROR(t.Launch(kernels::kMixWords, kOneThread, t.stream(), seen, on_device, 1, 0));
    HIP_TRY(hipStreamSynchronize(t.stream()));
    VERIFY(*seen == kernels::Mix(value, 0),
           "a copy to the device overtook earlier work, or read its source after returning");
    return absl::OkStatus();
  });
}

SCENARIO("stream/blocking_copy",
         "A blocking copy follows earlier work, and has finished with host memory when it returns.",
         .source = "hip_runtime_api.h: hipMemcpy and the other blocking copies",
         .over = {kCall, kHost}) {
  // A runtime may take a small source with it at the call, so the large size is the harder test.
  for (const size_t bytes : {sizeof(uint32_t), 128 * kKiB}) {
    At("bytes=", bytes);
    RETURN_IF_ERROR(ShowBlocking(t, bytes));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
