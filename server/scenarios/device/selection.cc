#include "server/scenarios/device/selection.h"

#include <numeric>

namespace hipvet {
namespace {

constexpr uint32_t kWords = 1024;

absl::Status MixIn(const Trial& t, int gpu, uint32_t* device) {
  hipPointerAttribute_t attributes{};
  HIP_TRY(hipPointerGetAttributes(&attributes, device));
  VERIFY_EQ(attributes.device, gpu, "the device that owns a new allocation");

  // Different for each thread and call, so that no earlier result can stand in.
  static std::atomic<uint32_t> calls = 0;
  const uint32_t salt = kernels::Mix(++calls, t.conditions().seed);
  std::vector<uint32_t> words(kWords);
  std::iota(words.begin(), words.end(), salt);
  std::vector<uint32_t> expected(kWords);
  MixOnHost(expected.data(), words.data(), kWords, salt);
  HIP_TRY(hipMemcpy(device, words.data(), kWords * sizeof(uint32_t), hipMemcpyHostToDevice));
  RETURN_IF_ERROR(
      t.Launch(kernels::kMixWords, ThreadsFor(kWords), nullptr, device, device, kWords, salt));
  HIP_TRY(hipMemcpy(words.data(), device, kWords * sizeof(uint32_t), hipMemcpyDeviceToHost));
  VERIFY(words == expected, "a kernel on the selected device gave wrong results");
  return absl::OkStatus();
}

}  // namespace

absl::Status VerifyCurrent(int gpu, Site site) {
  int current = -1;
  HIP_TRY(hipGetDevice(&current));
  return VerifyNumber(current, gpu, "the current device", site);
}

absl::Status VerifyWorksOn(const Trial& t, int gpu) {
  RETURN_IF_ERROR(VerifyCurrent(gpu));
  ASSIGN_OR_RETURN(const Allocation allocation,
                   Allocate(Memory::kDevice, kWords * sizeof(uint32_t)));
  absl::Status status = MixIn(t, gpu, static_cast<uint32_t*>(allocation.data));
  status.Update(Free(allocation));
  return status;
}

absl::StatusOr<int> DeviceCount() {
  int count = 0;
  HIP_TRY(hipGetDeviceCount(&count));
  return count;
}

}  // namespace hipvet
