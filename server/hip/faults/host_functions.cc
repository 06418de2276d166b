// Faults in host functions and callbacks.
#include <memory>
#include <tuple>

#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

namespace hipvet::faults {
namespace {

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

// A callback holds back its stream's later work until it returns.
FAULT("callback_does_not_hold_stream",
      "On a non-blocking stream later work starts while a callback is still running.") {
  static Ledger<hipStream_t, hipStream_t> shadows;
  api.hipStreamAddCallback = [](hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
    if (!Fires(callback != nullptr && flags == 0 && IsNonBlocking(stream) &&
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

// For each hipStreamAddCallback call, a callback is executed exactly once.
FAULT("equal_pending_callbacks_are_merged",
      "A callback is dropped if its stream has one pending with the same function and data.") {
  using Key = std::tuple<uintptr_t, uintptr_t, uintptr_t>;
  struct Pending {
    Key key;
    hipStreamCallback_t callback;
    void* data;
  };
  static Ledger<Key, bool> pending;
  api.hipStreamAddCallback = [](hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
    if (callback == nullptr || flags != 0 || !IsLive(stream)) {
      return real.hipStreamAddCallback(stream, callback, data, flags);
    }
    const Key key(Address(stream), reinterpret_cast<uintptr_t>(callback), Address(data));
    if (Fires(pending.Get(key).has_value())) return hipSuccess;
    pending.Put(key, true);
    auto* const call = new Pending{key, callback, data};
    const hipError_t error = real.hipStreamAddCallback(
        stream,
        [](hipStream_t on, hipError_t status, void* opaque) {
          const std::unique_ptr<Pending> due(static_cast<Pending*>(opaque));
          pending.Take(due->key);
          due->callback(on, status, due->data);
        },
        call, flags);
    if (error != hipSuccess) {
      pending.Take(key);
      delete call;
    }
    return error;
  };
}

}  // namespace
}  // namespace hipvet::faults
