#include "server/hip/capabilities.h"

#include <algorithm>
#include <limits>

#include "server/hip/abi.h"

namespace hipvet {
namespace {

using enum Capability;

constexpr int kAlways = 0;
constexpr int kNotYet = std::numeric_limits<int>::max();

// From HIP's changelog and source. docs/platforms.md says how each release was checked.
constexpr CapabilityRule kRules[] = {
    // From 6.2 the symbol exists, as a stub that returns hipErrorNotSupported and may assert.
    {kValidDevices, HipVersion(7, 1), true, false, "hipSetValidDevices needs HIP 7.1"},
    {kValidDevicesAgain, HipVersion(7, 1), false, false,
     "hipSetValidDevices moves a thread that has used a GPU only in HIP 7.1 and later"},
    // 6.3.42134 is ROCm 6.3.2. Before it, hipStreamWaitEvent crashes on this stream.
    {kLegacyStream, HipVersion(6, 3, 42134), true, false, "hipStreamLegacy needs ROCm 6.3.2"},
    // Seen on 6.3.3, and still in the source of 7.15: it takes the handle for a pointer.
    {kLegacyEvents, kNotYet, true, true,
     "known defect: hipStreamWaitEvent crashes on an event recorded on hipStreamLegacy (clr, "
     "hip_stream.cpp)"},
    {kLastErrorStays, HipVersion(7, 0), true, false,
     "before HIP 7.0 any success clears the last error"},
    {kDirectionChecked, HipVersion(6, 1), true, false, "HIP checks a copy's kind from 6.1"},
    {kCuMaskStreams, kAlways, false, false, "CUDA has no streams with a compute-unit mask"},
    // Seen on 7.2.4. If the completion thread is the last to hold the stream, it waits for itself.
    {kCuMaskStreamsEnd, HipVersion(7, 15), true, true,
     "known defect: in HIP 7.1 to 7.14 destroying a stream with a compute-unit mask can deadlock "
     "(ROCm/rocm-systems#7490)",
     HipVersion(7, 1)},
    {kRegistration, kAlways, false, false, "only AMD's runtime takes registered code objects"},
    {kNullOutputRefused, kAlways, false, false, "cudaStreamGetDevice crashes on a null output"},
    {kNullStreamFollowsDevice, kAlways, false, false,
     "CUDA does not promise that the null stream's device follows the current one"},
    {kDriverLevelMask, kAlways, false, false, "CUDA has only one visibility variable"},
    {kGroupVotes, HipVersion(6, 3), true, false, "votes and matches in a group need HIP 6.3"},
    {kNestedTiles, HipVersion(7, 1), true, false, "nested static tiles need HIP 7.1"},
    {kCoalescedTilesInWave64, HipVersion(7, 0), true, true,
     "known defect: before HIP 7.0 tiles of a coalesced group are wrong in lanes 32 to 63 "
     "(SWDEV-526208)"},
    {kReduceInAnyBlock, HipVersion(7, 15), true, true,
     "known defect: before HIP 7.15 reduce is wrong in 2D and 3D blocks (HIP 7.14 changelog)"},
    // That code is compiled into hipvet, so naming the case could show nothing about a host.
    {kAsyncCopyAnyOffsets, kAlways, false, false,
     "CUDA 12.9's memcpy_async faults on odd addresses that are 2 apart"},
};

constexpr std::string_view kCudaMasks[] = {"CUDA_VISIBLE_DEVICES"};
constexpr std::string_view kHipMasks[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
                                          kDriverMask};
constexpr std::string_view kCudaSerializers[] = {"CUDA_LAUNCH_BLOCKING"};
constexpr std::string_view kHipSerializers[] = {"HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL",
                                                "AMD_SERIALIZE_COPY", "ROC_CPU_WAIT_FOR_SIGNAL"};

}  // namespace

const CapabilityRule& RuleFor(Capability capability) {
  return *std::ranges::find(kRules, capability, &CapabilityRule::capability);
}

bool Has(const Release& release, Capability capability) {
  const CapabilityRule& rule = RuleFor(capability);
  if (release.cuda) return rule.on_cuda;
  return release.hip_version >= rule.since_hip || release.hip_version < rule.lost_in_hip;
}

bool KernelsKnownToCompile(const Release& release) {
  constexpr int kTried[] = {HipVersion(6, 3), HipVersion(6, 4), HipVersion(7, 2)};
  return std::ranges::count(kTried, release.hip_version / HipVersion(0, 1) * HipVersion(0, 1)) > 0;
}

std::span<const std::string_view> VisibilityVariables(const Release& release) {
  if (release.cuda) return kCudaMasks;
  return kHipMasks;
}

std::span<const std::string_view> SerializingVariables(const Release& release) {
  if (release.cuda) return kCudaSerializers;
  return kHipSerializers;
}

}  // namespace hipvet
