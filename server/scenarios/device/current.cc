// The current device, and the last error: both belong to a thread.
#include <latch>

#include "server/harness/gate.h"
#include "server/harness/threads.h"
#include "server/scenarios/device/selection.h"
#include "server/scenarios/peer_access.h"
#include "server/scenarios/relay.h"

namespace hipvet {
namespace {

SCENARIO("device/set_get",
         "A new thread starts on device 0, and works on the device that it then selects.",
         .source = "hip_runtime_api.h: hipSetDevice, hipGetDevice") {
  return OnNewThread([&]() -> absl::Status {
    RETURN_IF_ERROR(VerifyCurrent(0));
    HIP_TRY(hipSetDevice(t.gpu()));
    return VerifyWorksOn(t, t.gpu());
  });
}

SCENARIO("device/per_thread", "Each thread has its own current device, whatever the others select.",
         .source = "hip_runtime_api.h: hipSetDevice", .scope = Scope::kHost, .gpus = 2) {
  const int threads = 2 * t.gpus().size();
  std::latch all_selected(threads);
  HIP_TRY(hipSetDevice(t.gpus().back()));
  RETURN_IF_ERROR(InThreads(threads, [&](int thread) -> absl::Status {
    const int gpu = t.gpus()[thread % t.gpus().size()];
    const absl::Status started_on_first = VerifyCurrent(0);
    const hipError_t selected = hipSetDevice(gpu);
    all_selected.arrive_and_wait();
    RETURN_IF_ERROR(started_on_first);
    if (selected != hipSuccess) return CallFailed("hipSetDevice(gpu)", selected);
    return VerifyWorksOn(t, gpu);
  }));
  return VerifyCurrent(t.gpus().back());
}

// Each GPU has its own copy of a module's variable, so the one that changes tells which GPU ran.
absl::StatusOr<std::vector<uint32_t>> FirstWordOfEachVariable(const Trial& t) {
  std::vector<uint32_t> words;
  for (const int gpu : t.gpus()) {
    ASSIGN_OR_RETURN(hipModule_t module, t.On(gpu).Module(kernels::Program::kCore));
    RETURN_IF_ERROR(OnDevice(gpu, [&]() -> absl::Status {
      hipDeviceptr_t variable = nullptr;
      size_t bytes = 0;
      HIP_TRY(hipModuleGetGlobal(&variable, &bytes, module, kernels::kVariableName));
      HIP_TRY(hipMemcpyDtoH(&words.emplace_back(), variable, sizeof(uint32_t)));
      return absl::OkStatus();
    }));
  }
  return words;
}

SCENARIO("device/ownership",
         "Allocations, kernels and hipDeviceSynchronize go to the current device, and to no other.",
         .source = "hip_runtime_api.h: hipSetDevice", .scope = Scope::kHost, .gpus = 2) {
  ASSIGN_OR_RETURN(std::vector<uint32_t> expected, FirstWordOfEachVariable(t));
  for (size_t i = 0; i < t.gpus().size(); ++i) {
    const int gpu = t.gpus()[i];
    At("gpu=", gpu);
    HIP_TRY(hipSetDevice(gpu));
    RETURN_IF_ERROR(VerifyWorksOn(t, gpu));
    RETURN_IF_ERROR(Gate::Delay(t, nullptr, [&](Gate& gate) -> absl::Status {
      const uint32_t salt = t.Random();
      expected[i] = kernels::Mix(expected[i], salt);
      RETURN_IF_ERROR(t.Launch(kernels::kMixVariable, kOneThread, nullptr, salt));
      ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, nullptr));
      gate.OpenAfter();
      HIP_TRY(hipDeviceSynchronize());
      VERIFY(relay.Arrived(),
             "hipDeviceSynchronize did not wait for the current device's null stream");
      return absl::OkStatus();
    }));
    ASSIGN_OR_RETURN(const std::vector<uint32_t> found, FirstWordOfEachVariable(t));
    VERIFY(found == expected,
           "a kernel did not change the current GPU's variable, or changed another's");
  }
  return absl::OkStatus();
}

SCENARIO("device/pointer_owner",
         "Any pointer into an allocation names its GPU, whichever is current.",
         .source = "hip_runtime_api.h: hipPointerGetAttributes", .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, Pairs::kAll, [&](int /*current*/, int owner) -> absl::Status {
    ASSIGN_OR_RETURN(const Buffer buffer, t.Unfilled(Memory::kDevice, 4 * kKiB, {owner}));
    for (const size_t offset : {size_t{0}, size_t{1}, buffer.size - 1}) {
      hipPointerAttribute_t attributes{};
      HIP_TRY(hipPointerGetAttributes(&attributes, buffer.data + offset));
      VERIFY_EQ(attributes.device, owner, "the device that owns the pointer");
      VERIFY(attributes.devicePointer == buffer.data + offset,
             "the pointer's device address is another");
    }
    return absl::OkStatus();
  });
}

SCENARIO("device/stays_current",
         "Using and releasing another GPU's stream, event and memory leaves the current device as "
         "it was.",
         .source = "hip_runtime_api.h: hipSetDevice", .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, Pairs::kAll, [&](int current, int owner) -> absl::Status {
    hipStream_t stream = nullptr;
    hipEvent_t event = nullptr;
    void* memory = nullptr;
    RETURN_IF_ERROR(OnDevice(owner, [&]() -> absl::Status {
      HIP_TRY(hipStreamCreate(&stream));
      HIP_TRY(hipEventCreate(&event));
      HIP_TRY(hipMalloc(&memory, kKiB));
      return absl::OkStatus();
    }));
    const auto stays = [&](std::string_view call, hipError_t error) {
      return error == hipSuccess ? Within(absl::StrCat("after=", call), VerifyCurrent(current))
                                 : CallFailed(call, error);
    };
    RETURN_IF_ERROR(stays("hipEventRecord", hipEventRecord(event, stream)));
    RETURN_IF_ERROR(stays("hipEventSynchronize", hipEventSynchronize(event)));
    RETURN_IF_ERROR(stays("hipStreamSynchronize", hipStreamSynchronize(stream)));
    RETURN_IF_ERROR(stays("hipEventDestroy", hipEventDestroy(event)));
    RETURN_IF_ERROR(stays("hipStreamDestroy", hipStreamDestroy(stream)));
    return stays("hipFree", hipFree(memory));
  });
}

SCENARIO("device/bad_ordinals",
         "A call about a device that does not exist is refused, and the current device stays.",
         .source =
             "hip_runtime_api.h: each call's return values; hip-tests: the calls' negative tests") {
  ASSIGN_OR_RETURN(const int count, DeviceCount());
  for (const int ordinal : {-1, count}) {
    At("ordinal=", ordinal);
    hipDeviceProp_tR0600 properties{};
    char text[64];
    int number = 0;
    HIP_VERIFY(hipSetDevice(ordinal), hipErrorInvalidDevice);
    RETURN_IF_ERROR(VerifyCurrent(t.gpu()));
    HIP_VERIFY(hipDeviceGet(&number, ordinal), hipErrorInvalidDevice);
    HIP_VERIFY(hipGetDevicePropertiesR0600(&properties, ordinal), hipErrorInvalidDevice);
    HIP_VERIFY(hipDeviceGetAttribute(&number, hipDeviceAttributeWarpSize, ordinal),
               hipErrorInvalidDevice);
    HIP_VERIFY(hipDeviceGetPCIBusId(text, sizeof text, ordinal), hipErrorInvalidDevice);
    HIP_VERIFY(hipDeviceCanAccessPeer(&number, t.gpu(), ordinal), hipErrorInvalidDevice);
  }
  HIP_VERIFY(hipGetDevice(nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipGetDeviceCount(nullptr), hipErrorInvalidValue);
  return absl::OkStatus();
}

SCENARIO("device/last_error",
         "A thread's last error can be peeked at, is replaced by the next, is cleared by reading "
         "it, and is not another thread's.",
         .source = "hip_runtime_api.h: hipGetLastError, hipPeekAtLastError") {
  HIP_VERIFY(hipSetDevice(-1), hipErrorInvalidDevice);
  RETURN_IF_ERROR(OnNewThread([]() -> absl::Status {
    HIP_VERIFY(hipGetLastError(), hipSuccess);
    return absl::OkStatus();
  }));
  HIP_VERIFY(hipPeekAtLastError(), hipErrorInvalidDevice);
  HIP_VERIFY(hipPeekAtLastError(), hipErrorInvalidDevice);
  HIP_VERIFY(hipGetDevice(nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipGetLastError(), hipErrorInvalidValue);
  HIP_VERIFY(hipGetLastError(), hipSuccess);
  return absl::OkStatus();
}

SCENARIO("device/last_error_stays", "A call that succeeds leaves the last error as it was.",
         .source = "HIP 7.0 changelog: hipGetLastError", .needs = {Capability::kLastErrorStays}) {
  HIP_VERIFY(hipSetDevice(-1), hipErrorInvalidDevice);
  HIP_TRY(hipStreamSynchronize(t.stream()));
  HIP_VERIFY(hipGetLastError(), hipErrorInvalidDevice);
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
