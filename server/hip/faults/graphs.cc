// Faults in capturing and launching graphs.
#include <cstring>

#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

namespace hipvet::faults {
namespace {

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

// Capture only records a copy: each hipGraphLaunch does it, from the source as it then is.
FAULT("captured_small_upload_is_inlined",
      "A captured upload of up to 4 KiB replays the bytes that its source held at capture.") {
  static constexpr size_t kSlotBytes = 4096;
  static constexpr size_t kSlots = 1024;
  static std::atomic<char*> arena = nullptr;
  static std::atomic<size_t> used = 0;
  api.hipStreamBeginCapture = [](hipStream_t stream, hipStreamCaptureMode mode) {
    static std::once_flag once;  // Before the first capture, which would forbid it.
    std::call_once(once, [] {
      void* block = nullptr;
      if (real.hipHostMalloc(&block, kSlots * kSlotBytes, hipHostMallocPortable) == hipSuccess) {
        arena = static_cast<char*>(block);
      }
    });
    return real.hipStreamBeginCapture(stream, mode);
  };
  api.hipMemcpyAsync = [](void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
    if (kind == hipMemcpyHostToDevice && from != nullptr && bytes > 0 && bytes <= kSlotBytes &&
        arena != nullptr && IsCapturing(stream) && TypeOf(from) == hipMemoryTypeHost) {
      if (const size_t slot = used++; Fires(slot < kSlots)) {
        from = std::memcpy(arena.load() + slot * kSlotBytes, from, bytes);
      }
    }
    return real.hipMemcpyAsync(to, from, bytes, kind, stream);
  };
}

}  // namespace
}  // namespace hipvet::faults
