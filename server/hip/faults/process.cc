// Faults that take the whole process, and the plain ones that demonstrations use.
#include <cstdio>
#include <cstdlib>

#include "kernels/kernels.h"
#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

bool Upload(const Copy& copy) {
  return copy.call == Copy::kAsync && copy.kind == hipMemcpyHostToDevice;
}

hipError_t FlipABit(Copy copy) {
  if (!Fires(copy.kind == hipMemcpyDeviceToHost)) return copy.Run();
  const hipError_t error = copy.Finish();
  copy.to[copy.bytes / 2] ^= 0x10;
  return error;
}

FAULT("wrong_data", "Every copy to the host has one bit flipped.") {
  InterceptCopies(api, FlipABit);
}

FAULT("intermittent",
      "Copies to the host have one bit flipped, but only in attempts with an odd seed.") {
  InterceptCopies(api,
                  [](Copy copy) { return attempt_seed % 2 == 1 ? FlipABit(copy) : copy.Run(); });
}

FAULT("crash", "The runtime aborts in an asynchronous copy to the device.") {
  InterceptCopies(api, [](Copy copy) {
    if (!Fires(Upload(copy))) return copy.Run();
    std::fputs("injected fault: aborting in hipMemcpyAsync\n", stderr);
    std::abort();
  });
}

FAULT("hang", "An asynchronous copy to the device never returns.") {
  InterceptCopies(api, [](Copy copy) {
    if (Fires(Upload(copy))) HangForEver();
    return copy.Run();
  });
}

FAULT("silent_exit", "The runtime calls exit(0) in a 3D copy.") {
  api.hipMemcpy3D = [](const hipMemcpy3DParms* /*copy*/) -> hipError_t {
    Fires();
    std::exit(0);
  };
}

FAULT("crash_at_start", "The runtime aborts while it starts.") {
  api.hipGetDeviceCount = [](int* /*count*/) -> hipError_t {
    Fires();
    std::fputs("injected fault: aborting in hipGetDeviceCount\n", stderr);
    std::abort();
  };
}

FAULT("no_queues", "Creating a stream reports that memory has run out, on an empty GPU.") {
  api.hipStreamCreate = [](hipStream_t* /*stream*/) {
    Fires();
    return hipErrorOutOfMemory;
  };
}

FAULT("hang_at_exit", "The process deadlocks while it exits.") {
  api.hipModuleLoadData = [](auto... arguments) {
    std::atexit([] {
      Fires();
      HangForEver();
    });
    return real.hipModuleLoadData(arguments...);
  };
}

// Launches one of hipvet's own kernels, with `pointer` as its first argument, ahead of each
// asynchronous 3D copy.
void LaunchBefore3dCopies(HipApi& api, const kernels::KernelName& kernel, void* (*pointer)()) {
  static const char* name = kernel.name;
  static void* (*first_argument)() = pointer;
  static hipModule_t core = nullptr;
  api.hipModuleLoadData = [](hipModule_t* module, const void* image) {
    const hipError_t error = real.hipModuleLoadData(module, image);
    if (core == nullptr) core = *module;
    return error;
  };
  api.hipMemcpy3DAsync = [](const hipMemcpy3DParms* copy, hipStream_t stream) {
    Fires();
    void* first = first_argument();
    uint32_t second = 0;
    void* arguments[] = {static_cast<void*>(&first), &second};
    Launch launch = {.stream = stream, .arguments = arguments};
    real.hipModuleGetFunction(&launch.function, core, name);
    launch.Run();
    return real.hipMemcpy3DAsync(copy, stream);
  };
}

FAULT("kernel_fault", "A kernel writes to a wild address, ahead of a 3D copy.") {
  LaunchBefore3dCopies(api, kernels::kStamp, [] { return reinterpret_cast<void*>(0x1000); });
}

// The kernel gives up after some seconds, to spare the GPU. The wait for it goes on.
FAULT("kernel_hang", "A kernel spins ahead of a 3D copy, and its stream is never done.") {
  static std::atomic<bool> stuck = false;
  LaunchBefore3dCopies(api, kernels::kHoldStream, [] {
    void* gate = nullptr;
    real.hipHostMalloc(&gate, sizeof(kernels::GateCells),
                       hipHostMallocMapped | hipHostMallocCoherent);
    stuck = true;
    return static_cast<void*>(new (gate) kernels::GateCells{});
  });
  api.hipStreamSynchronize = [](hipStream_t stream) {
    if (stuck) HangForEver();
    return real.hipStreamSynchronize(stream);
  };
}

FAULT("device_lost", "The GPU is lost at the first 2D copy, and every wait then fails.") {
  static std::atomic<bool> lost = false;
  api.hipMemcpy2DAsync = [](auto... arguments) {
    lost = Fires();
    return real.hipMemcpy2DAsync(arguments...);
  };
  api.hipStreamSynchronize = [](hipStream_t stream) {
    return lost ? hipErrorIllegalAddress : real.hipStreamSynchronize(stream);
  };
  api.hipDeviceSynchronize = [] {
    return lost ? hipErrorIllegalAddress : real.hipDeviceSynchronize();
  };
}

}  // namespace
}  // namespace hipvet::faults
