// Faults in streams, events and graphs.
#include <thread>

#include "absl/time/clock.h"
#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

// An event remembers the stream that it was last recorded on.
std::atomic<hipStream_t> last_recorded_on;

void WatchRecords(HipApi& api) {
  api.hipEventRecord = [](hipEvent_t event, hipStream_t stream) {
    last_recorded_on = stream;
    return real.hipEventRecord(event, stream);
  };
}

FAULT("sync_skips_per_thread", "hipStreamSynchronize does not wait for the per-thread stream.") {
  api.hipStreamSynchronize = [](hipStream_t stream) {
    return Fires(stream == hipStreamPerThread) ? hipSuccess : real.hipStreamSynchronize(stream);
  };
}

FAULT("sync_skips_high_priority", "hipStreamSynchronize does not wait for a high-priority stream.",
      .hidden_by = kNoPriorities) {
  api.hipStreamSynchronize = [](hipStream_t stream) {
    return Fires(IsHighPriority(stream)) ? hipSuccess : real.hipStreamSynchronize(stream);
  };
}

FAULT("sync_gives_up", "hipEventSynchronize reports success after a millisecond, done or not.") {
  api.hipEventSynchronize = [](hipEvent_t event) {
    const absl::Time end = absl::Now() + absl::Milliseconds(1);
    while (real.hipEventQuery(event) == hipErrorNotReady && !Fires(absl::Now() > end))
      std::this_thread::yield();
    return hipSuccess;
  };
}

FAULT("sync_null_alone",
      "Synchronising the null stream returns at once if only other streams were used since the "
      "last time.") {
  static std::atomic<bool> used = false;
  InterceptLaunches(api, [](Launch launch) {
    if (launch.stream == nullptr) used = true;
    return launch.Run();
  });
  api.hipStreamSynchronize = [](hipStream_t stream) {
    return Fires(stream == nullptr && !used.exchange(false)) ? hipSuccess
                                                             : real.hipStreamSynchronize(stream);
  };
}

FAULT("device_sync_skips_non_blocking", "hipDeviceSynchronize waits only for blocking streams.") {
  api.hipDeviceSynchronize = [] {
    Fires();
    return real.hipStreamSynchronize(nullptr);
  };
}

FAULT("query_null_always_done", "hipStreamQuery always says that the null stream is done.") {
  api.hipStreamQuery = [](hipStream_t stream) {
    return Fires(stream == nullptr) ? hipSuccess : real.hipStreamQuery(stream);
  };
}

FAULT("query_blocks", "hipStreamQuery waits for a high-priority stream.",
      .hidden_by = kNoPriorities) {
  api.hipStreamQuery = [](hipStream_t stream) {
    return Fires(IsHighPriority(stream)) ? real.hipStreamSynchronize(stream)
                                         : real.hipStreamQuery(stream);
  };
}

FAULT("event_query_never_done", "An event on the legacy stream is never reported done.",
      .hidden_by = Without(Capability::kLegacyStream)) {
  WatchRecords(api);
  api.hipEventQuery = [](hipEvent_t event) {
    const hipError_t answer = real.hipEventQuery(event);
    return Fires(answer == hipSuccess && last_recorded_on == hipStreamLegacy) ? hipErrorNotReady
                                                                              : answer;
  };
}

FAULT("event_keeps_first_record",
      "Recording an event a second time on the per-thread stream does nothing.") {
  thread_local hipEvent_t recorded = nullptr;
  api.hipEventRecord = [](hipEvent_t event, hipStream_t stream) {
    return Fires(stream == hipStreamPerThread && std::exchange(recorded, event) == event)
               ? hipSuccess
               : real.hipEventRecord(event, stream);
  };
}

FAULT("event_blocking_sync_returns",
      "hipEventSynchronize does not wait for an event with hipEventBlockingSync.") {
  static std::atomic<hipEvent_t> blocking;
  api.hipEventCreateWithFlags = [](hipEvent_t* event, unsigned flags) {
    const hipError_t error = real.hipEventCreateWithFlags(event, flags);
    if (error == hipSuccess) blocking = (flags & hipEventBlockingSync) != 0 ? *event : nullptr;
    return error;
  };
  api.hipEventSynchronize = [](hipEvent_t event) {
    return Fires(event == blocking) ? hipSuccess : real.hipEventSynchronize(event);
  };
}

FAULT("event_before_copy", "One event in a hundred completes before the download ahead of it.") {
  static Every hundredth(100);
  thread_local Copy held = {};
  InterceptCopies(api, [](Copy copy) {
    if (!Fires(copy.call == Copy::kAsync && copy.bytes >= 4096 &&
               copy.kind == hipMemcpyDeviceToHost && hundredth()))
      return copy.Run();
    held = copy;
    return hipSuccess;
  });
  api.hipStreamSynchronize = [](hipStream_t stream) {
    if (held.bytes > 0) std::exchange(held, {}).Run();
    return real.hipStreamSynchronize(stream);
  };
}

FAULT("event_time_in_seconds", "hipEventElapsedTime gives seconds.") {
  api.hipEventElapsedTime = [](float* time, auto... events) {
    const hipError_t error = real.hipEventElapsedTime(time, events...);
    if (Fires(error == hipSuccess)) *time /= 1000;
    return error;
  };
}

FAULT("wait_event_ignored_by_null", "The null stream ignores hipStreamWaitEvent.") {
  api.hipStreamWaitEvent = [](hipStream_t stream, auto... rest) {
    return Fires(stream == nullptr) ? hipSuccess : real.hipStreamWaitEvent(stream, rest...);
  };
}

FAULT("wait_event_from_non_blocking",
      "A blocking stream's events hold no non-blocking stream back.") {
  WatchRecords(api);
  api.hipStreamWaitEvent = [](hipStream_t stream, hipEvent_t event, unsigned flags) {
    const bool ignored = event != nullptr && IsNonBlocking(stream) &&
                         !IsNonBlocking(last_recorded_on) && !IsCapturing(last_recorded_on);
    return Fires(ignored) ? hipSuccess : real.hipStreamWaitEvent(stream, event, flags);
  };
  api.hipStreamDestroy = [](hipStream_t stream) {
    last_recorded_on = nullptr;
    return real.hipStreamDestroy(stream);
  };
}

FAULT("wait_event_other_device", "A stream ignores another GPU's events.", .gpus = 2) {
  static std::atomic<int> recorded_on;
  api.hipEventRecord = [](hipEvent_t event, hipStream_t stream) {
    recorded_on = CurrentDevice();
    return real.hipEventRecord(event, stream);
  };
  api.hipStreamWaitEvent = [](hipStream_t stream, hipEvent_t event, unsigned flags) {
    return Fires(event != nullptr && CurrentDevice() != recorded_on)
               ? hipSuccess
               : real.hipStreamWaitEvent(stream, event, flags);
  };
}

FAULT("memset_out_of_order", "On a high-priority stream a memset does not wait its turn.",
      .hidden_by = kNoPriorities) {
  api.hipMemsetD32Async = [](void* to, int value, size_t count, hipStream_t stream) {
    return real.hipMemsetD32Async(to, value, count,
                                  Fires(IsHighPriority(stream)) ? SideStream() : stream);
  };
}

FAULT("upload_out_of_order", "On the per-thread stream a pinned upload does not wait its turn.") {
  InterceptCopies(api, [](Copy copy) {
    if (!Fires(copy.stream == hipStreamPerThread &&
               copy.Between(hipMemoryTypeHost, hipMemoryTypeDevice)))
      return copy.Run();
    copy.stream = SideStream();
    return copy.Finish();
  });
}

FAULT("launch_skips_null_order",
      "A kernel on the null stream does not wait for blocking streams.") {
  InterceptLaunches(api, [](Launch launch) {
    if (!Fires(launch.stream == nullptr && launch.threads() > 1)) return launch.Run();
    launch.stream = SideStream();
    launch.Run();
    return real.hipStreamSynchronize(launch.stream);
  });
}

FAULT("priority_stream_never_blocks",
      "A blocking stream with a priority has no order with the null stream, though it reports its "
      "flags.") {
  static std::atomic<hipStream_t> changed;
  api.hipStreamCreateWithPriority = [](hipStream_t* stream, unsigned flags, int priority) {
    if (!Fires(flags == hipStreamDefault))
      return real.hipStreamCreateWithPriority(stream, flags, priority);
    const hipError_t error =
        real.hipStreamCreateWithPriority(stream, hipStreamNonBlocking, priority);
    changed = *stream;
    return error;
  };
  api.hipStreamGetFlags = [](hipStream_t stream, unsigned* flags) {
    const hipError_t error = real.hipStreamGetFlags(stream, flags);
    if (error == hipSuccess && IsHighPriority(stream) && stream == changed)
      *flags = hipStreamDefault;
    return error;
  };
}

FAULT("host_function_runs_at_once",
      "On a non-blocking stream a host function runs when it is queued.") {
  api.hipLaunchHostFunc = [](hipStream_t stream, hipHostFn_t function, void* data) {
    if (!Fires(IsNonBlocking(stream))) return real.hipLaunchHostFunc(stream, function, data);
    function(data);
    return hipSuccess;
  };
}

FAULT("callback_runs_twice", "On the null stream a callback runs twice.") {
  api.hipStreamAddCallback = [](hipStream_t stream, auto... rest) {
    if (Fires(stream == nullptr)) real.hipStreamAddCallback(stream, rest...);
    return real.hipStreamAddCallback(stream, rest...);
  };
}

FAULT("flags_ignored", "hipStreamCreateWithPriority ignores hipStreamNonBlocking.") {
  api.hipStreamCreateWithPriority = [](hipStream_t* stream, unsigned flags, int priority) {
    return real.hipStreamCreateWithPriority(
        stream, Fires(flags == hipStreamNonBlocking) ? hipStreamDefault : flags, priority);
  };
}

FAULT("priority_wraps", "A priority above the greatest becomes the least.",
      .hidden_by = kNoPriorities) {
  api.hipStreamCreateWithPriority = [](hipStream_t* stream, unsigned flags, int priority) {
    int least = 0;
    int greatest = 0;
    real.hipDeviceGetStreamPriorityRange(&least, &greatest);
    return real.hipStreamCreateWithPriority(stream, flags,
                                            Fires(priority < greatest) ? least : priority);
  };
}

FAULT("bad_flags_accepted", "hipStreamCreateWithFlags accepts flags that do not exist.") {
  api.hipStreamCreateWithFlags = [](hipStream_t* stream, unsigned flags) {
    return real.hipStreamCreateWithFlags(
        stream, Fires(flags > hipStreamNonBlocking) ? hipStreamNonBlocking : flags);
  };
}

FAULT("stream_device_null_output",
      "hipStreamGetDevice accepts a null output for the per-thread stream.",
      .hidden_by = Without(Capability::kNullOutputRefused)) {
  api.hipStreamGetDevice = [](hipStream_t stream, hipDevice_t* device) {
    return Fires(device == nullptr && stream == hipStreamPerThread)
               ? hipSuccess
               : real.hipStreamGetDevice(stream, device);
  };
}

FAULT("stream_device_is_current", "hipStreamGetDevice gives the current device.", .gpus = 2) {
  api.hipStreamGetDevice = [](hipStream_t stream, hipDevice_t* device) {
    const hipError_t error = real.hipStreamGetDevice(stream, device);
    return Fires(error == hipSuccess && IsCreated(stream)) ? real.hipGetDevice(device) : error;
  };
}

FAULT("stream_device_counts_from_one", "hipStreamGetDevice counts from 1 for blocking streams.") {
  api.hipStreamGetDevice = [](hipStream_t stream, hipDevice_t* device) {
    const hipError_t error = real.hipStreamGetDevice(stream, device);
    if (Fires(error == hipSuccess && IsCreated(stream) && !IsNonBlocking(stream))) ++*device;
    return error;
  };
}

FAULT("destroy_drops_work",
      "A download on a non-blocking stream is lost if the stream is destroyed before anyone "
      "waits.") {
  thread_local Copy held = {};
  static constexpr auto kFlush = [] {
    if (held.bytes > 0) std::exchange(held, {}).Run();
  };
  // Any other use of the runtime submits it first.
#define HIPVET_FLUSH_BEFORE(result, name, parameters) \
  api.name = [](auto... arguments) {                  \
    kFlush();                                         \
    return real.name(arguments...);                   \
  };
  HIPVET_HIP_REQUIRED_FUNCTIONS(HIPVET_FLUSH_BEFORE)
#undef HIPVET_FLUSH_BEFORE
  InterceptCopies(api, [](Copy copy) {
    kFlush();
    if (copy.call != Copy::kAsync || !IsNonBlocking(copy.stream) ||
        copy.kind != hipMemcpyDeviceToHost)
      return copy.Run();
    held = copy;
    return hipSuccess;
  });
  api.hipStreamDestroy = [](hipStream_t stream) {
    if (Fires(held.bytes > 0 && held.stream == stream)) held = {};
    return real.hipStreamDestroy(stream);
  };
}

FAULT("destroy_hangs",
      "Destroying a stream never returns if six with priorities were created since the last was "
      "destroyed.") {
  static std::atomic<int> with_priority = 0;
  api.hipStreamCreateWithPriority = [](auto... arguments) {
    ++with_priority;
    return real.hipStreamCreateWithPriority(arguments...);
  };
  api.hipStreamDestroy = [](hipStream_t stream) {
    if (Fires(with_priority.exchange(0) >= 6)) HangForEver();
    return real.hipStreamDestroy(stream);
  };
}

FAULT("graph_runs_once", "A graph does nothing after its first launch.") {
  static std::atomic<hipGraphExec_t> launched;
  api.hipGraphLaunch = [](hipGraphExec_t graph, hipStream_t stream) {
    return Fires(launched.exchange(graph) == graph) ? hipSuccess
                                                    : real.hipGraphLaunch(graph, stream);
  };
}

FAULT("graph_out_of_order", "A graph does not wait for its stream's earlier work.") {
  api.hipGraphLaunch = [](hipGraphExec_t graph, hipStream_t /*stream*/) {
    Fires();
    real.hipGraphLaunch(graph, SideStream());
    return real.hipStreamSynchronize(SideStream());
  };
}

}  // namespace
}  // namespace hipvet::faults
