// Faults in streams.
#include <thread>

#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

namespace hipvet::faults {
namespace {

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

// A stream can be synchronised whichever device is current.
FAULT("sync_skips_other_gpu",
      "hipStreamSynchronize does not wait for a non-blocking stream of a GPU that is not current.",
      .gpus = 2) {
  api.hipStreamSynchronize = [](hipStream_t stream) {
    return Fires(IsNonBlocking(stream) && !IsOnCurrentDevice(stream))
               ? hipSuccess
               : real.hipStreamSynchronize(stream);
  };
}

// hipStreamCreate makes a default stream, which synchronizes with the null stream.
FAULT("recycled_stream_stays_non_blocking",
      "hipStreamCreate reuses a destroyed non-blocking stream's queue, and only relabels it.") {
  static Ledger<int, bool> spare;  // By device.
  static Ledger<hipStream_t, bool> relabelled;
  api.hipStreamDestroy = [](hipStream_t stream) {
    if (!relabelled.Take(stream) && IsNonBlocking(stream) && IsOnCurrentDevice(stream)) {
      spare.Put(CurrentDevice(), true);
    }
    return real.hipStreamDestroy(stream);
  };
  api.hipStreamCreate = [](hipStream_t* stream) {
    if (!Fires(stream != nullptr && spare.Take(CurrentDevice())))
      return real.hipStreamCreate(stream);
    const hipError_t error = real.hipStreamCreateWithFlags(stream, hipStreamNonBlocking);
    if (error == hipSuccess) relabelled.Put(*stream, true);
    return error;
  };
  api.hipStreamGetFlags = [](hipStream_t stream, unsigned* flags) {
    const hipError_t error = real.hipStreamGetFlags(stream, flags);
    if (error == hipSuccess && relabelled.Get(stream)) *flags = hipStreamDefault;
    return error;
  };
}

struct StreamOrigin {
  std::thread::id thread;
  int device;
};
std::mutex origins_mutex;
std::map<hipStream_t, StreamOrigin> origins;
void NoteOrigin(hipStream_t stream) {
  const StreamOrigin origin{std::this_thread::get_id(), CurrentDevice()};
  const std::lock_guard lock(origins_mutex);
  origins[stream] = origin;
}

// hipDeviceSynchronize waits on all active streams of the current device.
FAULT("device_sync_misses_other_threads_streams",
      "hipDeviceSynchronize skips the non-blocking streams that other threads created.") {
  WatchNewStreams(api, NoteOrigin);
  api.hipStreamDestroy = [](hipStream_t stream) {
    {
      const std::lock_guard lock(origins_mutex);
      origins.erase(stream);
    }
    return real.hipStreamDestroy(stream);
  };
  api.hipDeviceSynchronize = [] {
    const int device = CurrentDevice();
    std::map<hipStream_t, StreamOrigin> own;
    bool skips = false;
    {
      const std::lock_guard lock(origins_mutex);
      for (const auto& [stream, origin] : origins) {
        if (origin.device != device) continue;
        if (origin.thread == std::this_thread::get_id()) {
          own.emplace(stream, origin);
        } else if (IsNonBlocking(stream)) {
          skips = true;
        }
      }
    }
    if (!Fires(skips)) return real.hipDeviceSynchronize();
    for (const auto& entry : own) {
      if (const hipError_t error = real.hipStreamSynchronize(entry.first)) return error;
    }
    if (const hipError_t error = real.hipStreamSynchronize(hipStreamPerThread)) return error;
    return real.hipStreamSynchronize(nullptr);
  };
}

}  // namespace
}  // namespace hipvet::faults
