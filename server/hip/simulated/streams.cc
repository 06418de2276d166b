// HIP's stream, event and graph calls.
#include <algorithm>

#include "server/hip/simulated/scheduler.h"

namespace hipvet::simulated {
namespace {

struct Event {
  unsigned flags;
  Ticket recorded;
  std::shared_ptr<Capture> captured_in;
  bool on_legacy = false;
};

Event& EventOf(hipEvent_t event) { return *reinterpret_cast<Event*>(event); }

// A graph and its instance are both the captured work.
using Graph = std::shared_ptr<Capture>;

int GreatestPriority() { return TheMachine().version < HipVersion(7, 17) ? -1 : 0; }

}  // namespace

extern "C" {

hipError_t hipDeviceSynchronize() { return AwaitDevice(CurrentDevice()); }

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = -GreatestPriority();
  if (greatest != nullptr) *greatest = GreatestPriority();
  return Return();
}

hipError_t hipStreamCreateWithPriority(hipStream_t* handle, unsigned flags, int priority) {
  if (handle == nullptr || flags > hipStreamNonBlocking) return Return(hipErrorInvalidValue);
  auto stream = std::make_shared<Stream>();
  stream->device = CurrentDevice();
  stream->flags = flags;
  stream->priority = std::clamp(priority, GreatestPriority(), -GreatestPriority());
  return Answer(handle, reinterpret_cast<hipStream_t>(new std::shared_ptr(std::move(stream))));
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipExtStreamCreateWithCUMask(hipStream_t* stream, uint32_t words, const uint32_t* mask) {
  if (words == 0 || mask == nullptr) return Return(hipErrorInvalidValue);
  const hipError_t error = hipStreamCreate(stream);
  if (error == hipSuccess) Resolve(*stream).has_cu_mask = true;
  return error;
}

// The scheduler keeps a stream until its work is done.
hipError_t hipStreamDestroy(hipStream_t stream) {
  if (stream == nullptr || stream == hipStreamLegacy || stream == hipStreamPerThread) {
    return Return(hipErrorInvalidHandle);
  }
  // Those releases deadlock now and then. Dying every time is easier to test.
  if (Resolve(stream).has_cu_mask && TheMachine().version >= HipVersion(7, 1) &&
      TheMachine().version < HipVersion(7, 15)) {
    std::abort();
  }
  delete reinterpret_cast<std::shared_ptr<Stream>*>(stream);
  return Return();
}

hipError_t hipStreamSynchronize(hipStream_t handle) {
  Stream& stream = Resolve(handle);
  return Await(Idle(stream) ? nullptr : Enqueue(stream, nullptr));
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return Idle(Resolve(stream)) ? Await(nullptr) : Return(hipErrorNotReady);
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return stream != nullptr ? Answer(flags, Resolve(stream).flags) : Return(hipErrorInvalidValue);
}

hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  return Answer(priority, Resolve(stream).priority);
}

hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  return Answer(device, Resolve(stream).device);
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  if (function == nullptr) return Return(hipErrorInvalidValue);
  Enqueue(Resolve(stream), [=] { function(data); });
  return Return();
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
  if (callback == nullptr || flags != 0) return Return(hipErrorInvalidValue);
  Enqueue(Resolve(stream), [=] { callback(stream, hipSuccess, data); });
  return Return();
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  if (event == nullptr || flags > (hipEventBlockingSync | hipEventDisableTiming)) {
    return Return(hipErrorInvalidValue);
  }
  return Answer(event, reinterpret_cast<hipEvent_t>(new Event{flags}));
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event) {
  if (event == nullptr) return Return(hipErrorInvalidHandle);
  delete &EventOf(event);
  return Return();
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t handle) {
  if (event == nullptr) return Return(hipErrorInvalidHandle);
  Stream& stream = Resolve(handle);
  EventOf(event).captured_in = stream.capturing() ? stream.capture : nullptr;
  EventOf(event).on_legacy = handle == hipStreamLegacy;
  EventOf(event).recorded = Enqueue(stream, nullptr);
  return Return();
}

hipError_t hipStreamWaitEvent(hipStream_t handle, hipEvent_t event, unsigned flags) {
  if (event == nullptr) return Return(hipErrorInvalidHandle);
  if (flags > 1) return Return(hipErrorInvalidValue);
  if (EventOf(event).on_legacy) std::abort();  // As every release so far does.
  Stream& stream = Resolve(handle);
  if (EventOf(event).captured_in != nullptr) stream.capture = EventOf(event).captured_in;
  Enqueue(stream, nullptr, EventOf(event).recorded);
  return Return();
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return event != nullptr ? Await(EventOf(event).recorded) : Return(hipErrorInvalidHandle);
}

hipError_t hipEventQuery(hipEvent_t event) {
  if (event == nullptr) return Return(hipErrorInvalidHandle);
  const Ticket& recorded = EventOf(event).recorded;
  return recorded == nullptr || recorded->done ? Await(nullptr) : Return(hipErrorNotReady);
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  if (milliseconds == nullptr) return Return(hipErrorInvalidValue);
  for (hipEvent_t event : {start, stop}) {
    if (event == nullptr || EventOf(event).recorded == nullptr ||
        (EventOf(event).flags & hipEventDisableTiming) != 0) {
      return Return(hipErrorInvalidHandle);
    }
  }
  const Task& first = *EventOf(start).recorded;
  const Task& last = *EventOf(stop).recorded;
  if (!first.done || !last.done) return Return(hipErrorNotReady);
  return Answer(milliseconds, absl::ToDoubleMilliseconds(last.finished - first.finished));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  Resolve(stream).capture = std::make_shared<Capture>();
  return Return();
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return Answer(status, Resolve(stream).capturing() ? hipStreamCaptureStatusActive
                                                    : hipStreamCaptureStatusNone);
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t* graph) {
  const Stream& stream = Resolve(handle);
  if (graph == nullptr || !stream.capturing()) return Return(hipErrorInvalidValue);
  stream.capture->open = false;
  return Answer(graph, reinterpret_cast<hipGraph_t>(new Graph(stream.capture)));
}

hipError_t hipGraphInstantiate(hipGraphExec_t* instance, hipGraph_t graph,
                               hipGraphNode_t* /*failed*/, char* /*log*/, size_t /*log_size*/) {
  *instance = reinterpret_cast<hipGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
  return Return();
}

hipError_t hipGraphLaunch(hipGraphExec_t instance, hipStream_t stream) {
  for (const Work& work : (*reinterpret_cast<Graph*>(instance))->work) {
    Enqueue(Resolve(stream), work);
  }
  return Return();
}

hipError_t hipGraphExecDestroy(hipGraphExec_t instance) {
  delete reinterpret_cast<Graph*>(instance);
  return Return();
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  delete reinterpret_cast<Graph*>(graph);
  return Return();
}

}  // extern "C"
}  // namespace hipvet::simulated
