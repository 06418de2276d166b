// A call that is the same as the last, or nearly so, is where a runtime's caches go stale.
#include "server/harness/scenario.h"

namespace hipvet {
namespace {

enum class Repeated { kMemset, kUpload, kDownload, kOnDevice, kLaunch };

const Parameter<Repeated> kCall("call", {{"memset", Repeated::kMemset},
                                         {"upload", Repeated::kUpload},
                                         {"download", Repeated::kDownload},
                                         {"device_copy", Repeated::kOnDevice},
                                         {"launch", Repeated::kLaunch}});

SCENARIO("stream/same_call_again",
         "A call that is the same as its stream's last does its work again, on the memory as it "
         "now is.",
         .source = "hip_runtime_api.h: hipMemsetAsync, hipMemcpyAsync, hipModuleLaunchKernel",
         .over = {kCall}) {
  constexpr size_t kBytes = 200;
  constexpr int kValue = 0x5a;
  const Repeated call = t[kCall];
  ASSIGN_OR_RETURN(
      Buffer from,
      t.Unfilled(call == Repeated::kUpload ? Memory::kPinned : Memory::kDevice, kBytes));
  ASSIGN_OR_RETURN(
      Buffer to,
      t.Unfilled(call == Repeated::kDownload ? Memory::kPinned : Memory::kDevice, kBytes));
  for (int round = 0; round < 3; ++round) {
    At("round=", round);
    // The harness writes from another stream, so this one sees nothing between the calls.
    RETURN_IF_ERROR(t.Fill(from, t.NewPattern()));
    RETURN_IF_ERROR(t.Poison(to, from.background));
    ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(from));
    if (call == Repeated::kMemset) {
      HIP_TRY(hipMemsetAsync(to.data, kValue, kBytes, t.stream()));
      std::fill_n(model.data, kBytes, kValue);
    } else if (call == Repeated::kLaunch) {
      RETURN_IF_ERROR(t.Launch(kernels::kCopyBytes, ThreadsFor(kBytes), t.stream(), to.data,
                               from.data, kBytes));
    } else {
      HIP_TRY(hipMemcpyAsync(to.data, from.data, kBytes, Direction(from.memory, to.memory),
                             t.stream()));
    }
    HIP_TRY(hipStreamSynchronize(t.stream()));
    RETURN_IF_ERROR(t.ExpectMatches(to, model));
  }
  return absl::OkStatus();
}

SCENARIO("stream/relaunch",
         "A launch that differs from the last in one size of its grid or block runs at its own "
         "sizes.",
         .source = "hip_runtime_api.h: hipModuleLaunchKernel") {
  constexpr Grid kSmallest = {{2, 2, 2}, {2, 2, 2}};
  constexpr uint32_t kWords = 128;  // More than any launch has threads, so an extra one shows.
  std::vector<Grid> grids = {kSmallest};
  for (const auto level : {&Grid::blocks, &Grid::threads}) {
    for (const auto axis : {&dim3::x, &dim3::y, &dim3::z}) {
      ++(grids.emplace_back(kSmallest).*level.*axis);
      grids.push_back(kSmallest);
    }
  }
  ASSIGN_OR_RETURN(const Buffer device,
                   t.Filled(Memory::kDevice, grids.size() * kWords * 4, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(device));
  const uint32_t salt = t.Random();
  for (size_t i = 0; i < grids.size(); ++i) {
    uint32_t* words = device.As<uint32_t>() + i * kWords;
    uint32_t* expected = model.As<uint32_t>() + i * kWords;
    MixOnHost(expected, expected, Threads(grids[i]), salt);
    RETURN_IF_ERROR(t.Launch(kernels::kMixWords, grids[i], t.stream(), words, words, kWords, salt));
  }
  HIP_TRY(hipStreamSynchronize(t.stream()));
  return t.ExpectMatches(
      device, model, [](size_t offset) { return absl::StrCat("launch=", offset / (kWords * 4)); });
}

}  // namespace
}  // namespace hipvet
