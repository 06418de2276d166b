#include "server/hip/faults/intercept.h"

#include <map>
#include <mutex>
#include <tuple>

#include "absl/base/no_destructor.h"

namespace hipvet::faults {
namespace {

hipError_t (*copy_handler)(Copy) = nullptr;
hipError_t (*launch_handler)(Launch) = nullptr;
void (*note_work)(hipStream_t) = nullptr;
void (*note_stream)(hipStream_t) = nullptr;
std::atomic<bool> peer_access_on = false;

template <auto kEntry>
void WatchWork(HipApi& api) {
  if (real.*kEntry == nullptr) return;
  api.*kEntry = [](auto... arguments) {
    note_work(std::get<hipStream_t>(std::tuple(arguments...)));
    return (real.*kEntry)(arguments...);
  };
}

template <auto... kEntries>
void WatchEachWork(HipApi& api) {
  (WatchWork<kEntries>(api), ...);
}

template <auto kEntry>
void WatchCreation(HipApi& api) {
  api.*kEntry = [](hipStream_t* stream, auto... rest) {
    const hipError_t error = (real.*kEntry)(stream, rest...);
    if (error == hipSuccess) note_stream(*stream);
    return error;
  };
}

hipError_t HandleCopy(Copy::Call call, void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                      hipStream_t stream) {
  const Copy copy = {call,  static_cast<char*>(to), static_cast<const char*>(from), bytes, kind,
                     stream};
  // A fault keeps out of calls that will be refused or captured, where it would not be silent.
  const bool ordinary = to != nullptr && from != nullptr && bytes > 0 && kind <= hipMemcpyDefault &&
                        !IsCapturing(stream);
  return ordinary ? copy_handler(copy) : copy.Run();
}

}  // namespace

hipError_t Copy::Run() const {
  if (call == kBlocking) return real.hipMemcpy(to, from, bytes, kind);
  return (call == kAsync ? real.hipMemcpyAsync : real.hipMemcpyWithStream)(to, from, bytes, kind,
                                                                           stream);
}

hipError_t Copy::Finish() const {
  const hipError_t error = Run();
  return error == hipSuccess ? real.hipStreamSynchronize(stream) : error;
}

bool Copy::Between(hipMemoryType source, hipMemoryType destination) const {
  return TypeOf(from) == source && TypeOf(to) == destination;
}

hipError_t Launch::Run() const {
  return real.hipModuleLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                    shared_bytes, stream, arguments, nullptr);
}

void InterceptCopies(HipApi& api, hipError_t (*handler)(Copy)) {
  copy_handler = handler;
  api.hipMemcpy = [](auto... arguments) {
    return HandleCopy(Copy::kBlocking, arguments..., nullptr);
  };
  api.hipMemcpyAsync = [](auto... arguments) { return HandleCopy(Copy::kAsync, arguments...); };
  api.hipMemcpyWithStream = [](auto... arguments) {
    return HandleCopy(Copy::kWithStream, arguments...);
  };
}

void InterceptLaunches(HipApi& api, hipError_t (*handler)(Launch)) {
  launch_handler = handler;
  api.hipModuleLaunchKernel = [](hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** /*packed*/) {
    return launch_handler({function,
                           {grid_x, grid_y, grid_z},
                           {block_x, block_y, block_z},
                           shared_bytes,
                           stream,
                           arguments});
  };
}

void WatchQueuedWork(HipApi& api, void (*note)(hipStream_t)) {
  note_work = note;
  WatchEachWork<&HipApi::hipMemcpyAsync, &HipApi::hipMemcpyWithStream, &HipApi::hipMemcpyHtoDAsync,
                &HipApi::hipMemcpyDtoHAsync, &HipApi::hipMemcpyDtoDAsync,
                &HipApi::hipMemcpyPeerAsync, &HipApi::hipMemcpy2DAsync, &HipApi::hipMemcpy3DAsync,
                &HipApi::hipMemcpyToSymbolAsync, &HipApi::hipMemcpyFromSymbolAsync,
                &HipApi::hipMemsetAsync, &HipApi::hipMemsetD8Async, &HipApi::hipMemsetD16Async,
                &HipApi::hipMemsetD32Async, &HipApi::hipMemset2DAsync, &HipApi::hipMemset3DAsync,
                &HipApi::hipMallocAsync, &HipApi::hipFreeAsync, &HipApi::hipStreamAddCallback,
                &HipApi::hipLaunchHostFunc, &HipApi::hipGraphLaunch, &HipApi::hipLaunchKernel,
                &HipApi::hipModuleLaunchKernel, &HipApi::hipModuleLaunchCooperativeKernel>(api);
}

void WatchNewStreams(HipApi& api, void (*note)(hipStream_t)) {
  note_stream = note;
  WatchCreation<&HipApi::hipStreamCreate>(api);
  WatchCreation<&HipApi::hipStreamCreateWithFlags>(api);
  WatchCreation<&HipApi::hipStreamCreateWithPriority>(api);
}

int CurrentDevice() {
  int device = 0;
  real.hipGetDevice(&device);
  return device;
}

void WatchPeerAccess(HipApi& api) {
  api.hipDeviceEnablePeerAccess = [](auto... arguments) {
    const hipError_t error = real.hipDeviceEnablePeerAccess(arguments...);
    if (error == hipSuccess) peer_access_on = true;
    return error;
  };
  api.hipDeviceDisablePeerAccess = [](int peer) {
    peer_access_on = false;
    return real.hipDeviceDisablePeerAccess(peer);
  };
}

bool PeerAccessOn() { return peer_access_on; }

hipMemoryType TypeOf(const void* pointer) {
  hipPointerAttribute_t attributes{};
  return real.hipPointerGetAttributes(&attributes, pointer) == hipSuccess
             ? attributes.type
             : hipMemoryTypeUnregistered;
}

bool IsCreated(hipStream_t stream) {
  return stream != nullptr && stream != hipStreamLegacy && stream != hipStreamPerThread;
}

bool IsLive(hipStream_t stream) { return IsCreated(stream) && !IsCapturing(stream); }

bool IsOnCurrentDevice(hipStream_t stream) {
  hipDevice_t device = 0;
  return real.hipStreamGetDevice(stream, &device) != hipSuccess || device == CurrentDevice();
}

bool IsNonBlocking(hipStream_t stream) {
  unsigned flags = 0;
  return IsLive(stream) && real.hipStreamGetFlags(stream, &flags) == hipSuccess &&
         flags == hipStreamNonBlocking;
}

bool IsHighPriority(hipStream_t stream) {
  int priority = 0;
  return IsLive(stream) && real.hipStreamGetPriority(stream, &priority) == hipSuccess &&
         priority < 0;
}

bool IsCapturing(hipStream_t stream) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  return IsCreated(stream) && real.hipStreamIsCapturing(stream, &status) == hipSuccess &&
         status != hipStreamCaptureStatusNone;
}

hipStream_t SideStream() {
  static std::mutex mutex;
  static absl::NoDestructor<std::map<int, hipStream_t>> streams;
  const std::lock_guard lock(mutex);
  hipStream_t& stream = (*streams)[CurrentDevice()];
  if (stream == nullptr) real.hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
  return stream;
}

}  // namespace hipvet::faults
