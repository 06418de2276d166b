#include "server/hip/cuda/mapping.h"

namespace hipvet {

hipError_t hipStreamCreate(hipStream_t* stream) { return Hip(cudaStreamCreate(Cuda(stream))); }
hipError_t hipStreamDestroy(hipStream_t stream) { return Hip(cudaStreamDestroy(Cuda(stream))); }
hipError_t hipStreamQuery(hipStream_t stream) { return Hip(cudaStreamQuery(Cuda(stream))); }
hipError_t hipStreamSynchronize(hipStream_t stream) {
  return Hip(cudaStreamSynchronize(Cuda(stream)));
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return Hip(cudaStreamCreateWithFlags(Cuda(stream), flags));
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  return Hip(cudaStreamCreateWithPriority(Cuda(stream), flags, priority));
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return Hip(cudaDeviceGetStreamPriorityRange(least, greatest));
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return Hip(cudaStreamWaitEvent(Cuda(stream), Cuda(event), flags));
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return Hip(cudaStreamGetFlags(Cuda(stream), flags));
}
hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  return Hip(cudaStreamGetPriority(Cuda(stream), priority));
}
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  return Hip(cudaStreamGetDevice(Cuda(stream), device));
}

// The two callback types differ only in the names of their parameters' types.
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
  const auto same = reinterpret_cast<cudaStreamCallback_t>(reinterpret_cast<void (*)()>(callback));
  return Hip(cudaStreamAddCallback(Cuda(stream), same, data, flags));
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return Hip(cudaLaunchHostFunc(Cuda(stream), function, data));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  return Hip(cudaStreamBeginCapture(Cuda(stream), static_cast<cudaStreamCaptureMode>(mode)));
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return Hip(
      cudaStreamIsCapturing(Cuda(stream), reinterpret_cast<cudaStreamCaptureStatus*>(status)));
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return Hip(cudaStreamEndCapture(Cuda(stream), reinterpret_cast<cudaGraph_t*>(graph)));
}

hipError_t hipGraphInstantiate(hipGraphExec_t* instance, hipGraph_t graph,
                               hipGraphNode_t* /*failed*/, char* /*log*/, size_t /*log_size*/) {
  return Hip(cudaGraphInstantiate(reinterpret_cast<cudaGraphExec_t*>(instance),
                                  reinterpret_cast<cudaGraph_t>(graph), 0));
}

hipError_t hipGraphLaunch(hipGraphExec_t instance, hipStream_t stream) {
  return Hip(cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(instance), Cuda(stream)));
}

hipError_t hipGraphExecDestroy(hipGraphExec_t instance) {
  return Hip(cudaGraphExecDestroy(reinterpret_cast<cudaGraphExec_t>(instance)));
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return Hip(cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(graph)));
}

hipError_t hipEventCreate(hipEvent_t* event) { return Hip(cudaEventCreate(Cuda(event))); }
hipError_t hipEventDestroy(hipEvent_t event) { return Hip(cudaEventDestroy(Cuda(event))); }
hipError_t hipEventQuery(hipEvent_t event) { return Hip(cudaEventQuery(Cuda(event))); }
hipError_t hipEventSynchronize(hipEvent_t event) { return Hip(cudaEventSynchronize(Cuda(event))); }

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return Hip(cudaEventCreateWithFlags(Cuda(event), flags));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return Hip(cudaEventRecord(Cuda(event), Cuda(stream)));
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return Hip(cudaEventElapsedTime(milliseconds, Cuda(start), Cuda(stop)));
}

}  // namespace hipvet
