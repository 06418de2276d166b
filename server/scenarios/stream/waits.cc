// Each way to wait for a stream's work or to ask about it, shown to hold back and to let go.
#include <thread>

#include "server/harness/gate.h"
#include "server/harness/scenario.h"
#include "server/harness/stopwatch.h"
#include "server/harness/streams.h"
#include "server/harness/threads.h"
#include "server/scenarios/relay.h"

namespace hipvet {
namespace {

using enum StreamKind;

// What a host thread waits for, or asks about.
enum class Target { kStream, kEvent, kDevice };

struct Manner {
  unsigned event_flags = hipEventDefault;
  absl::Duration delay = Gate::kBriefly;
  int waiting_on = -1;  // The device that is current during the wait, if not the stream's.
};

absl::Status Wait(Target target, hipStream_t stream, hipEvent_t event) {
  if (target == Target::kStream) HIP_TRY(hipStreamSynchronize(stream));
  if (target == Target::kEvent) HIP_TRY(hipEventSynchronize(event));
  if (target == Target::kDevice) HIP_TRY(hipDeviceSynchronize());
  return absl::OkStatus();
}

absl::Status ShowWaiting(Trial& t, hipStream_t stream, Target target, Manner manner = {}) {
  ASSIGN_OR_RETURN(hipEvent_t event, NewEvent(t, manner.event_flags));
  return Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
    ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, stream, gate.round()));
    if (target == Target::kEvent) HIP_TRY(hipEventRecord(event, stream));
    const auto wait = [&] {
      gate.OpenAfter(manner.delay);
      return Wait(target, stream, event);
    };
    RETURN_IF_ERROR(manner.waiting_on < 0 ? wait() : OnDevice(manner.waiting_on, wait));
    VERIFY(relay.Arrived(), "the wait ended before the work was done");
    return absl::OkStatus();
  });
}

// Only queries are made, so the work must also get on without anyone waiting for it.
absl::Status ShowAsking(Trial& t, hipStream_t stream, Target target,
                        unsigned event_flags = hipEventDefault) {
  ASSIGN_OR_RETURN(hipEvent_t event, NewEvent(t, event_flags));
  const auto ask = [&] {
    return target == Target::kEvent ? hipEventQuery(event) : hipStreamQuery(stream);
  };
  HIP_VERIFY(hipEventQuery(event), hipSuccess);  // It has never been recorded.
  return Gate::Hold(t, stream, [&](Gate& gate) -> absl::Status {
    ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, stream, gate.round()));
    if (target == Target::kEvent) {
      HIP_TRY(hipEventRecord(event, stream));
      VERIFY_PENDING(gate, hipEventQuery(event));
    } else {
      VERIFY_PENDING(gate, hipStreamQuery(stream));
    }
    gate.Open();
    hipError_t answer = hipErrorNotReady;
    for (const Stopwatch stopwatch; (answer = ask()) == hipErrorNotReady;
         std::this_thread::yield()) {
      if (stopwatch.Seconds() > 5 * t.slowness()) {
        answer = ask();
        VERIFY(answer != hipErrorNotReady, relay.Arrived()
                                               ? "the work is done, but the query never says so"
                                               : "the work never ran");
      }
    }
    if (answer != hipSuccess)
      return CallFailed(
          target == Target::kEvent ? "hipEventQuery(event)" : "hipStreamQuery(stream)", answer);
    VERIFY(relay.Arrived(), "the query said done before the work was");
    return absl::OkStatus();
  });
}

SCENARIO("stream/synchronize",
         "hipStreamSynchronize returns when the stream's work is done, and not before.",
         .source = "hip_runtime_api.h: hipStreamSynchronize", .over = {EveryStream()}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  return ShowWaiting(t, stream, Target::kStream);
}

SCENARIO("stream/event_synchronize",
         "hipEventSynchronize returns when the work before the event's latest record is done, and "
         "not before.",
         .source = "hip_runtime_api.h: hipEventSynchronize, hipEventRecord",
         .over = {EveryStream()}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  return ShowWaiting(t, stream, Target::kEvent);
}

SCENARIO("stream/device_synchronize", "hipDeviceSynchronize waits for every kind of stream.",
         .source = "hip_runtime_api.h: hipDeviceSynchronize", .over = {EveryStream()}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  return ShowWaiting(t, stream, Target::kDevice);
}

SCENARIO("stream/synchronize_after_switch",
         "A stream and its events can be waited for while another device is current.",
         .source = "HIP programming guide: Multi-device management", .over = {EveryCreatedStream()},
         .scope = Scope::kHost, .gpus = 2) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryCreatedStream()]));
  RETURN_IF_ERROR(ShowWaiting(t, stream, Target::kStream, {.waiting_on = t.gpus().back()}));
  return ShowWaiting(t, stream, Target::kEvent, {.waiting_on = t.gpus().back()});
}

SCENARIO(
    "stream/query",
    "hipStreamQuery answers at once: not ready while work is pending, and success when it is done.",
    .source = "hip_runtime_api.h: hipStreamQuery", .over = {EveryStream()}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  return ShowAsking(t, stream, Target::kStream);
}

SCENARIO("stream/event_query",
         "hipEventQuery answers at once: not ready until the work before the event's latest record "
         "is done, and success otherwise.",
         .source = "hip_runtime_api.h: hipEventQuery, hipEventRecord", .over = {EveryStream()}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[EveryStream()]));
  return ShowAsking(t, stream, Target::kEvent);
}

const Parameter<unsigned> kFlags("flags", {{"blocking_sync", hipEventBlockingSync},
                                           {"no_timing", hipEventDisableTiming},
                                           {"both", hipEventBlockingSync | hipEventDisableTiming}});

SCENARIO("stream/event_flags",
         "An event's flags change how it is waited for, not when it completes.",
         .source = "hip_runtime_api.h: hipEventCreateWithFlags", .over = {kFlags}) {
  RETURN_IF_ERROR(ShowWaiting(t, t.stream(), Target::kEvent, {t[kFlags]}));
  return ShowAsking(t, t.stream(), Target::kEvent, t[kFlags]);
}

const Parameter<Target> kTarget("for", {{"stream", Target::kStream},
                                        {"event", Target::kEvent},
                                        {"device", Target::kDevice}});
const Parameter<int> kMilliseconds("ms", {{"2", 2}, {"30", 30, Suite::kStandard}});

SCENARIO(
    "stream/long_wait",
    "A wait holds for as long as the work takes, past the point where the runtime stops spinning "
    "and sleeps.",
    .source = "hip_runtime_api.h: hipStreamSynchronize, hipEventSynchronize, hipDeviceSynchronize",
    .over = {kTarget, kMilliseconds}) {
  return ShowWaiting(t, t.stream(), t[kTarget], {.delay = absl::Milliseconds(t[kMilliseconds])});
}

SCENARIO(
    "stream/other_thread",
    "A thread can wait for work that another has queued, on a stream that the other created.",
    .source = "hip_runtime_api.h: hipStreamSynchronize, hipEventSynchronize, hipDeviceSynchronize",
    .over = {kTarget}) {
  ASSIGN_OR_RETURN(hipEvent_t event, NewEvent(t));
  const auto elsewhere = [&](absl::FunctionRef<absl::Status()> body) {
    return OnNewThread([&]() -> absl::Status {
      HIP_TRY(hipSetDevice(t.gpu()));
      return body();
    });
  };
  hipStream_t stream = nullptr;
  RETURN_IF_ERROR(elsewhere([&]() -> absl::Status {
    ASSIGN_OR_RETURN(stream, NewStream(t, kNonBlocking));
    return absl::OkStatus();
  }));
  return Gate::Delay(t, stream, [&](Gate& gate) -> absl::Status {
    std::optional<Relay> relay;
    RETURN_IF_ERROR(elsewhere([&]() -> absl::Status {
      ASSIGN_OR_RETURN(relay, Relay::Through(t, stream, gate.round()));
      HIP_TRY(hipEventRecord(event, stream));
      return absl::OkStatus();
    }));
    gate.OpenAfter();
    RETURN_IF_ERROR(Wait(t[kTarget], stream, event));
    VERIFY(relay && relay->Arrived(), "the wait ended before the other thread's work was done");
    return absl::OkStatus();
  });
}

const Parameter<Memory> kFreed("memory",
                               {{"device", Memory::kDevice}, {"pinned", Memory::kPinned}});

SCENARIO("stream/free_waits", "hipFree and hipHostFree first wait for the device.",
         .source = "hip_runtime_api.h: hipFree, hipHostFree", .over = {kFreed}) {
  for (const size_t bytes : {kKiB, 2 * kMiB}) {
    At("bytes=", bytes);
    // Each round frees what was allocated before its gate.
    ASSIGN_OR_RETURN(Allocation allocation, Allocate(t[kFreed], bytes));
    RETURN_IF_ERROR(Gate::Delay(t, t.stream(), [&](Gate& gate) -> absl::Status {
      ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, t.stream(), gate.round()));
      gate.OpenAfter();
      RETURN_IF_ERROR(Free(allocation));
      VERIFY(relay.Arrived(), "freeing returned before the device's work was done");
      ASSIGN_OR_RETURN(allocation, Allocate(t[kFreed], bytes));
      return absl::OkStatus();
    }));
    RETURN_IF_ERROR(Free(allocation));
  }
  return absl::OkStatus();
}

SCENARIO("stream/event_time",
         "hipEventElapsedTime gives the milliseconds between two events once both have completed, "
         "and an error before.",
         .source = "hip_runtime_api.h: hipEventElapsedTime") {
  constexpr double kHeldMilliseconds = 2;
  ASSIGN_OR_RETURN(hipEvent_t start, NewEvent(t));
  ASSIGN_OR_RETURN(hipEvent_t stop, NewEvent(t));
  ASSIGN_OR_RETURN(hipEvent_t untimed, NewEvent(t, hipEventDisableTiming));
  float milliseconds = -1;
  HIP_VERIFY(hipEventElapsedTime(&milliseconds, start, stop), hipErrorInvalidHandle);

  // The start is complete before a gate closes. The first two rounds share one, so that a time
  // that is remembered shows.
  double before = 0;
  Stopwatch around;
  const auto record_start = [&]() -> absl::Status {
    around = Stopwatch();
    before = 0;
    HIP_TRY(hipEventRecord(start, t.stream()));
    HIP_TRY(hipEventSynchronize(start));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(record_start());
  RETURN_IF_ERROR(Gate::Hold(t, t.stream(), [&](Gate& gate) -> absl::Status {
    HIP_TRY(hipEventRecord(stop, t.stream()));
    VERIFY_PENDING(gate, hipEventElapsedTime(&milliseconds, start, stop));
    gate.OpenAfter(absl::Milliseconds(kHeldMilliseconds));
    HIP_TRY(hipEventSynchronize(stop));
    const double most = around.Seconds() * 1000;
    HIP_TRY(hipEventElapsedTime(&milliseconds, start, stop));
    // The two clocks differ, so the bounds are wide. Both hold however loaded the host is.
    VERIFY(milliseconds - before >= (gate.round() == 0 ? 0 : kHeldMilliseconds / 2),
           "the elapsed time is shorter than the stream was held");
    VERIFY(milliseconds <= most * 2 + 1, "the elapsed time is longer than the host's clock allows");
    before = milliseconds;
    return gate.round() == 0 ? absl::OkStatus() : record_start();
  }));
  HIP_TRY(hipEventRecord(untimed, t.stream()));
  HIP_TRY(hipEventSynchronize(untimed));
  HIP_VERIFY(hipEventElapsedTime(&milliseconds, start, untimed), hipErrorInvalidHandle);
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
