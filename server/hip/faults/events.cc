// Faults in events, and in waiting for them.
#include <thread>

#include "absl/time/clock.h"
#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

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

FAULT("sync_gives_up", "hipEventSynchronize reports success after a millisecond, done or not.") {
  api.hipEventSynchronize = [](hipEvent_t event) {
    const absl::Time end = absl::Now() + absl::Milliseconds(1);
    while (real.hipEventQuery(event) == hipErrorNotReady && !Fires(absl::Now() > end))
      std::this_thread::yield();
    return hipSuccess;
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

// Recording an event again replaces all of its earlier state.
FAULT("event_query_remembers_done",
      "Once hipEventQuery has found an event done, it says so after later records too.") {
  static Ledger<hipEvent_t, bool> done;
  api.hipEventQuery = [](hipEvent_t event) {
    const hipError_t error = real.hipEventQuery(event);
    if (error == hipSuccess) done.Put(event, true);
    return Fires(error == hipErrorNotReady && done.Get(event)) ? hipSuccess : error;
  };
  api.hipEventDestroy = [](hipEvent_t event) {
    done.Take(event);
    return real.hipEventDestroy(event);
  };
}

// The time between two events is not ready until both have completed.
FAULT("event_time_ignores_pending_stop",
      "hipEventElapsedTime gives 0 and success when only the first event has completed.") {
  api.hipEventElapsedTime = [](float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    const hipError_t error = real.hipEventElapsedTime(milliseconds, start, stop);
    if (!Fires(error == hipErrorNotReady && real.hipEventQuery(start) == hipSuccess)) return error;
    *milliseconds = 0;
    return hipSuccess;
  };
}

// Every hipStreamWaitEvent holds the stream's later work until the event completes.
FAULT(
    "repeated_wait_elided",
    "A stream skips a wait for the event that it waited for last, though it was recorded again.") {
  // Events are numbered, since a new one may have the handle of an old one.
  static Ledger<hipEvent_t, uint64_t> numbers;
  static Ledger<hipStream_t, uint64_t> latest;
  static std::atomic<uint64_t> count = 0;
  api.hipStreamWaitEvent = [](hipStream_t stream, hipEvent_t event, unsigned flags) {
    if (!IsLive(stream) || flags != 0) return real.hipStreamWaitEvent(stream, event, flags);
    const uint64_t number = numbers.Get(event).value_or(++count);
    if (Fires(latest.Get(stream) == number && real.hipEventQuery(event) == hipErrorNotReady))
      return hipSuccess;
    const hipError_t error = real.hipStreamWaitEvent(stream, event, flags);
    if (error == hipSuccess) {
      numbers.Put(event, number);
      latest.Put(stream, number);
    }
    return error;
  };
  api.hipEventDestroy = [](hipEvent_t event) {
    numbers.Take(event);
    return real.hipEventDestroy(event);
  };
  api.hipStreamDestroy = [](hipStream_t stream) {
    latest.Take(stream);
    return real.hipStreamDestroy(stream);
  };
}

// hipStreamWaitEvent holds future work until the event, as last recorded, completes.
FAULT("wait_on_rerecorded_event_is_elided",
      "A stream skips a second wait for an event that was recorded again on the same stream.") {
  using Wait = std::pair<hipEvent_t, uint64_t>;  // With the event's generation.
  struct Record {
    hipStream_t stream;
    uint64_t generation;  // Should change with every record, but changes only with the stream.
  };
  static std::atomic<uint64_t> generations = 0;
  static Ledger<hipEvent_t, Record> records;
  static Ledger<hipStream_t, Wait> latest_waits;
  api.hipEventRecord = [](hipEvent_t event, hipStream_t stream) {
    const auto old = records.Get(event);
    if (!IsLive(stream)) {
      records.Take(event);
    } else if (!old || old->stream != stream) {
      records.Put(event, {stream, ++generations});
    }
    return real.hipEventRecord(event, stream);
  };
  api.hipStreamWaitEvent = [](hipStream_t stream, hipEvent_t event, unsigned flags) {
    if (const auto record = records.Get(event); record && flags == 0 && IsLive(stream)) {
      const Wait wait(event, record->generation);
      if (Fires(latest_waits.Get(stream) == wait)) return hipSuccess;
      latest_waits.Put(stream, wait);
    }
    return real.hipStreamWaitEvent(stream, event, flags);
  };
  api.hipEventDestroy = [](hipEvent_t event) {
    records.Take(event);
    return real.hipEventDestroy(event);
  };
  api.hipStreamDestroy = [](hipStream_t stream) {
    latest_waits.Take(stream);
    return real.hipStreamDestroy(stream);
  };
}

// The streams with no work since they were created or synchronized, and whether each has a wait.
Ledger<hipStream_t, bool> empty_streams;
void NoteEmpty(hipStream_t stream) { empty_streams.Put(stream, false); }
void NoteNotEmpty(hipStream_t stream) { empty_streams.Take(stream); }

// An event is recorded only after all previous commands of its stream, waits included.
FAULT("event_overtakes_lone_wait",
      "An event on a stream that holds nothing but waits for other events completes at once.") {
  WatchNewStreams(api, NoteEmpty);
  WatchQueuedWork(api, NoteNotEmpty);
  api.hipStreamSynchronize = [](hipStream_t stream) {
    const hipError_t error = real.hipStreamSynchronize(stream);
    if (error == hipSuccess && IsCreated(stream)) NoteEmpty(stream);
    return error;
  };
  api.hipStreamWaitEvent = [](hipStream_t stream, hipEvent_t event, unsigned flags) {
    const hipError_t error = real.hipStreamWaitEvent(stream, event, flags);
    if (error == hipSuccess && empty_streams.Get(stream)) empty_streams.Put(stream, true);
    return error;
  };
  api.hipEventRecord = [](hipEvent_t event, hipStream_t stream) {
    const bool early = Fires(empty_streams.Get(stream).value_or(false) && IsLiveHere(stream));
    return real.hipEventRecord(event, early ? SideStream() : stream);
  };
  api.hipStreamDestroy = [](hipStream_t stream) {
    NoteNotEmpty(stream);
    return real.hipStreamDestroy(stream);
  };
}

// Recording an event again overwrites any state that it had, its timestamp included.
FAULT("elapsed_time_survives_new_stop",
      "The time between two events is cached until the start, not the stop, is recorded again.") {
  static Ledger<hipEvent_t, std::pair<hipEvent_t, float>> by_start;
  api.hipEventElapsedTime = [](float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    const hipError_t error = real.hipEventElapsedTime(milliseconds, start, stop);
    if (error != hipSuccess) return error;
    if (const auto cached = by_start.Get(start); cached && cached->first == stop) {
      if (Fires(cached->second != *milliseconds)) *milliseconds = cached->second;
    } else {
      by_start.Put(start, {stop, *milliseconds});
    }
    return error;
  };
  api.hipEventRecord = [](hipEvent_t event, hipStream_t stream) {
    by_start.Take(event);
    return real.hipEventRecord(event, stream);
  };
}

}  // namespace
}  // namespace hipvet::faults
