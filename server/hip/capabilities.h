// The one table of what differs by platform and release.
#ifndef HIPVET_SERVER_HIP_CAPABILITIES_H_
#define HIPVET_SERVER_HIP_CAPABILITIES_H_

#include <span>
#include <string_view>

namespace hipvet {

enum class Capability {
  kValidDevices,
  kValidDevicesAgain,
  kLegacyStream,
  kLegacyEvents,
  kLastErrorStays,
  kDirectionChecked,
  kCuMaskStreams,
  kCuMaskStreamsEnd,
  kRegistration,
  kNullOutputRefused,
  kNullStreamFollowsDevice,
  kDriverLevelMask,
  kGroupVotes,
  kNestedTiles,
  kCoalescedTilesInWave64,
  kReduceInAnyBlock,
  kAsyncCopyAnyOffsets,
};

// Which runtime a worker loaded. The simulator counts as the HIP release that it acts as.
struct Release {
  bool cuda = false;
  int hip_version = 0;  // As HipVersion() counts. Zero on CUDA.
};

struct CapabilityRule {
  Capability capability;
  int since_hip;
  bool on_cuda;
  // Every install that lacks it has a known defect, so a case that is named runs anyway.
  bool defect;
  // The reason for `unsupported`.
  std::string_view absence;
  // For a defect that came with some release: those before this one have the capability too.
  int lost_in_hip = 0;
};

const CapabilityRule& RuleFor(Capability capability);
bool Has(const Release& release, Capability capability);

// The reasons for `unsupported` that depend on the device rather than the release.
inline constexpr std::string_view kNoManagedMemory = "the GPU has no managed memory";
inline constexpr std::string_view kNoMemoryPools = "the GPU has no memory pools";
inline constexpr std::string_view kNoCooperativeLaunch = "the GPU has no cooperative launch";
inline constexpr std::string_view kNoPriorities = "streams have only one priority";
inline constexpr std::string_view kNoPeerAccess = "no GPU here can access another's memory";

// Whether hipvet's kernels have been compiled with this release's hipRTC. Only then is a kernel
// that does not compile the host's fault.
bool KernelsKnownToCompile(const Release& release);

// The mask that ROCm applies below HIP's own.
inline constexpr char kDriverMask[] = "ROCR_VISIBLE_DEVICES";

// The variables that hide GPUs from a process, from the runtime's own down to the driver's.
std::span<const std::string_view> VisibilityVariables(const Release& release);

// Variables that, set to anything but 0, make launches and copies wait for their work.
std::span<const std::string_view> SerializingVariables(const Release& release);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_CAPABILITIES_H_
