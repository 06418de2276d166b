// Faults written from HIP's reference alone, with no knowledge of the scenarios.
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "server/hip/faults/fault.h"
#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

// A map that threads can share.
template <typename Key, typename Value>
class Ledger {
 public:
  void Put(Key key, Value value) {
    const std::lock_guard lock(mutex_);
    entries_[key] = value;
  }
  std::optional<Value> Get(Key key) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) return std::nullopt;
    return entry->second;
  }
  std::optional<Value> Take(Key key) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.extract(key);
    if (entry.empty()) return std::nullopt;
    return entry.mapped();
  }

 private:
  std::mutex mutex_;
  std::map<Key, Value> entries_;
};

// A created stream that is not being captured.
bool IsLive(hipStream_t stream) { return IsCreated(stream) && !IsCapturing(stream); }

bool IsOnCurrentDevice(hipStream_t stream) {
  hipDevice_t device = 0;
  return real.hipStreamGetDevice(stream, &device) != hipSuccess || device == CurrentDevice();
}

// hipHostFree waits for the device, as hipDeviceSynchronize does.
FAULT("small_host_free_does_not_wait",
      "hipHostFree of up to 64 KiB keeps the block for later and does not wait for the device.") {
  static Ledger<void*, size_t> small;
  static std::atomic<void*> kept = nullptr;
  api.hipHostMalloc = [](void** pointer, size_t bytes, unsigned flags) {
    if (void* old = kept.exchange(nullptr)) real.hipHostFree(old);
    const hipError_t error = real.hipHostMalloc(pointer, bytes, flags);
    if (error == hipSuccess && bytes > 0 && bytes <= 64 << 10) small.Put(*pointer, bytes);
    return error;
  };
  api.hipHostFree = [](void* pointer) {
    void* none = nullptr;
    return Fires(small.Take(pointer) && kept.compare_exchange_strong(none, pointer))
               ? hipSuccess
               : real.hipHostFree(pointer);
  };
}

// Memory given to hipFreeAsync stays usable until the stream reaches the free.
FAULT("pool_free_scrubs_early",
      "On a non-blocking stream hipFreeAsync clears the start of a block before earlier work is "
      "done with it.",
      .hidden_by = kNoMemoryPools) {
  static Ledger<void*, size_t> sizes;
  api.hipMallocAsync = [](void** pointer, size_t bytes, hipStream_t stream) {
    const hipError_t error = real.hipMallocAsync(pointer, bytes, stream);
    if (error == hipSuccess && bytes >= 64 && IsLive(stream)) sizes.Put(*pointer, bytes);
    return error;
  };
  api.hipFree = [](void* pointer) {
    sizes.Take(pointer);
    return real.hipFree(pointer);
  };
  api.hipFreeAsync = [](void* pointer, hipStream_t stream) {
    if (Fires(sizes.Take(pointer) && IsLive(stream) && IsNonBlocking(stream) &&
              real.hipStreamQuery(stream) == hipErrorNotReady)) {
      hipStream_t side = SideStream();
      real.hipMemsetAsync(pointer, 0, 64, side);
      real.hipStreamSynchronize(side);
    }
    return real.hipFreeAsync(pointer, stream);
  };
}

// An allocation of no bytes succeeds and gives a null pointer.
FAULT("empty_allocation_keeps_pointer", "hipMalloc of no bytes leaves its output as it was.") {
  api.hipMalloc = [](void** pointer, size_t bytes) {
    return Fires(bytes == 0 && pointer != nullptr) ? hipSuccess : real.hipMalloc(pointer, bytes);
  };
}

// A pointer's attributes describe the memory that it points into.
FAULT("interior_pointer_on_current_gpu",
      "hipPointerGetAttributes gives the current device for an unaligned device pointer.",
      .gpus = 2) {
  api.hipPointerGetAttributes = [](hipPointerAttribute_t* attributes, const void* pointer) {
    const hipError_t error = real.hipPointerGetAttributes(attributes, pointer);
    if (Fires(error == hipSuccess && attributes->type == hipMemoryTypeDevice &&
              Address(pointer) % 256 != 0 && attributes->device != CurrentDevice())) {
      attributes->device = CurrentDevice();
    }
    return error;
  };
}

// A blocking copy to the host has delivered its data when it returns.
FAULT("typed_download_returns_early", "hipMemcpyDtoH to pinned memory does not wait.") {
  api.hipMemcpyDtoH = [](void* to, hipDeviceptr_t from, size_t bytes) {
    return Fires(bytes > 0 && to != nullptr && TypeOf(to) == hipMemoryTypeHost)
               ? real.hipMemcpyDtoHAsync(to, from, bytes, nullptr)
               : real.hipMemcpyDtoH(to, from, bytes);
  };
}

// A 2D copy writes `width` bytes of each row, and nothing between the rows.
FAULT("copy_2d_equal_pitches_flattened",
      "A blocking 2D copy between device buffers of equal pitch also copies the padding.") {
  api.hipMemcpy2D = [](void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
    return Fires(kind == hipMemcpyDeviceToDevice && to_pitch == from_pitch && width > 0 &&
                 width < to_pitch && height > 1)
               ? real.hipMemcpy(to, from, to_pitch * (height - 1) + width, kind)
               : real.hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
  };
}

// The slices of a pitched pointer are its pitch times its own height apart.
FAULT("copy_3d_download_packs_slices",
      "A blocking 3D download spaces the destination's slices by the height of the extent.") {
  api.hipMemcpy3D = [](const hipMemcpy3DParms* parameters) {
    if (parameters == nullptr) return real.hipMemcpy3D(parameters);
    hipMemcpy3DParms copy = *parameters;
    const size_t rows = copy.dstPos.y + copy.extent.height;
    if (Fires(copy.kind == hipMemcpyDeviceToHost && copy.extent.depth > 1 &&
              copy.extent.height > 0 && rows < copy.dstPtr.ysize)) {
      copy.dstPtr.ysize = rows;
    }
    return real.hipMemcpy3D(&copy);
  };
}

// An asynchronous peer copy takes its turn in the stream that it is given.
FAULT("small_peer_copy_skips_queue",
      "An asynchronous peer copy of up to 64 KiB runs at once, ahead of its stream's earlier work.",
      .gpus = 2) {
  api.hipMemcpyPeerAsync = [](void* to, int to_device, const void* from, int from_device,
                              size_t bytes, hipStream_t stream) {
    if (!Fires(to_device != from_device && bytes > 0 && bytes <= 64 << 10 && IsLive(stream)))
      return real.hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, stream);
    hipStream_t side = SideStream();
    const hipError_t error = real.hipMemcpyPeerAsync(to, to_device, from, from_device, bytes, side);
    return error == hipSuccess ? real.hipStreamSynchronize(side) : error;
  };
}

// A copy to a symbol starts at the given offset in bytes.
FAULT("symbol_upload_aligns_offset", "hipMemcpyToSymbol rounds its offset down to a whole word.",
      .hidden_by = Without(Capability::kRegistration)) {
  if (real.hipMemcpyToSymbol == nullptr) return;
  api.hipMemcpyToSymbol = [](const void* symbol, const void* from, size_t bytes, size_t offset,
                             hipMemcpyKind kind) {
    if (Fires(bytes > 0 && offset % 4 != 0)) offset -= offset % 4;
    return real.hipMemcpyToSymbol(symbol, from, bytes, offset, kind);
  };
}

// hipMemsetD16 sets as many values as it is told to.
FAULT("memset_16_unaligned_tail",
      "hipMemsetD16 that starts and ends in the middle of a word leaves out its last value.") {
  api.hipMemsetD16 = [](hipDeviceptr_t to, uint16_t value, size_t count) {
    if (Fires(Address(to) % 4 == 2 && count > 2 && count % 2 == 0)) --count;
    return real.hipMemsetD16(to, value, count);
  };
}

// An asynchronous memset is ordered within the stream that it is given.
FAULT("memset_2d_on_null_stream",
      "hipMemset2DAsync with padding goes to the null stream rather than a non-blocking one.") {
  api.hipMemset2DAsync = [](void* to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
    if (Fires(width > 0 && width < pitch && height > 1 && IsLive(stream) && IsNonBlocking(stream)))
      stream = nullptr;
    return real.hipMemset2DAsync(to, pitch, value, width, height, stream);
  };
}

// Work given to a capturing stream is recorded in the graph, and does not run until it is launched.
FAULT("captured_memset_also_runs", "A captured hipMemsetAsync also runs while it is captured.") {
  // Made ahead of the capture, during which little is allowed.
  static Ledger<hipStream_t, hipStream_t> sides;
  api.hipStreamBeginCapture = [](hipStream_t stream, hipStreamCaptureMode mode) {
    sides.Put(stream, SideStream());
    return real.hipStreamBeginCapture(stream, mode);
  };
  api.hipMemsetAsync = [](void* to, int value, size_t bytes, hipStream_t stream) {
    const hipError_t error = real.hipMemsetAsync(to, value, bytes, stream);
    const std::optional<hipStream_t> side = sides.Get(stream);
    if (Fires(error == hipSuccess && bytes > 0 && side && IsCapturing(stream)))
      real.hipMemsetAsync(to, value, bytes, *side);
    return error;
  };
}

// A graph runs in the stream that it is launched in.
FAULT("graph_stays_on_first_stream",
      "A graph runs in the stream of its first launch, whichever it is given later.") {
  static Ledger<hipGraphExec_t, hipStream_t> homes;
  static Ledger<hipStream_t, bool> alive;
  api.hipGraphLaunch = [](hipGraphExec_t graph, hipStream_t stream) {
    const std::optional<hipStream_t> home = homes.Get(graph);
    if (Fires(home && *home != stream && alive.Get(*home)))
      return real.hipGraphLaunch(graph, *home);
    const hipError_t error = real.hipGraphLaunch(graph, stream);
    if (error == hipSuccess && IsCreated(stream)) {
      homes.Put(graph, stream);
      alive.Put(stream, true);
    }
    return error;
  };
  api.hipGraphExecDestroy = [](hipGraphExec_t graph) {
    homes.Take(graph);
    return real.hipGraphExecDestroy(graph);
  };
  api.hipStreamDestroy = [](hipStream_t stream) {
    alive.Take(stream);
    return real.hipStreamDestroy(stream);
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

// A stream can be synchronised whichever device is current.
FAULT("sync_skips_other_gpu",
      "hipStreamSynchronize does not wait for a non-blocking stream of a GPU that is not current.",
      .gpus = 2) {
  api.hipStreamSynchronize = [](hipStream_t stream) {
    return Fires(IsLive(stream) && IsNonBlocking(stream) && !IsOnCurrentDevice(stream))
               ? hipSuccess
               : real.hipStreamSynchronize(stream);
  };
}

// A callback holds back its stream's later work until it returns.
FAULT("callback_does_not_hold_stream",
      "On a non-blocking stream later work starts while a callback is still running.") {
  static Ledger<hipStream_t, hipStream_t> shadows;
  api.hipStreamAddCallback = [](hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
    if (!Fires(callback != nullptr && flags == 0 && IsLive(stream) && IsNonBlocking(stream) &&
               IsOnCurrentDevice(stream))) {
      return real.hipStreamAddCallback(stream, callback, data, flags);
    }
    hipStream_t shadow = shadows.Get(stream).value_or(nullptr);
    if (shadow == nullptr) {
      const hipError_t error = real.hipStreamCreateWithFlags(&shadow, hipStreamNonBlocking);
      if (error != hipSuccess) return error;
      shadows.Put(stream, shadow);
    }
    hipEvent_t turn = nullptr;
    real.hipEventCreateWithFlags(&turn, hipEventDisableTiming);
    real.hipEventRecord(turn, stream);
    real.hipStreamWaitEvent(shadow, turn, 0);
    real.hipEventDestroy(turn);
    struct Call {
      hipStream_t stream;
      hipStreamCallback_t callback;
      void* data;
    };
    const hipStreamCallback_t forward = [](hipStream_t, hipError_t status, void* pointer) {
      const Call call = *static_cast<Call*>(pointer);
      delete static_cast<Call*>(pointer);
      call.callback(call.stream, status, call.data);
    };
    return real.hipStreamAddCallback(shadow, forward, new Call{stream, callback, data}, 0);
  };
  api.hipStreamSynchronize = [](hipStream_t stream) {
    if (const auto shadow = shadows.Get(stream)) real.hipStreamSynchronize(*shadow);
    return real.hipStreamSynchronize(stream);
  };
  api.hipStreamDestroy = [](hipStream_t stream) {
    if (const auto shadow = shadows.Take(stream)) real.hipStreamDestroy(*shadow);
    return real.hipStreamDestroy(stream);
  };
}

// A cooperative kernel is dispatched in the stream that it is given.
FAULT("cooperative_launch_on_null_stream",
      "A cooperative launch goes to the null stream rather than a non-blocking one.",
      .hidden_by = kNoCooperativeLaunch) {
  api.hipModuleLaunchCooperativeKernel = [](hipFunction_t function, unsigned grid_x,
                                            unsigned grid_y, unsigned grid_z, unsigned block_x,
                                            unsigned block_y, unsigned block_z,
                                            unsigned shared_bytes, hipStream_t stream,
                                            void** arguments) {
    if (Fires(IsLive(stream) && IsNonBlocking(stream))) stream = nullptr;
    return real.hipModuleLaunchCooperativeKernel(function, grid_x, grid_y, grid_z, block_x, block_y,
                                                 block_z, shared_bytes, stream, arguments);
  };
}

// A launch runs as many blocks along each axis as it is asked to.
FAULT("launch_depth_needs_height", "A grid of height 1 is taken to have depth 1 too.") {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(launch.grid.y == 1 && launch.grid.z > 1)) launch.grid.z = 1;
    return launch.Run();
  });
}

}  // namespace
}  // namespace hipvet::faults
