// What a device says of itself, and how to find it again.
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/harness/child.h"
#include "server/scenarios/device/selection.h"
#include "server/scenarios/peer_access.h"

namespace hipvet {
namespace {

SCENARIO("device/properties", "A device's attributes, name and size agree with its properties.",
         .source =
             "hip_runtime_api.h: hipDeviceGetAttribute, hipDeviceGetName, hipDeviceTotalMem, "
             "hipMemGetInfo") {
  const hipDeviceProp_tR0600& properties = t.properties();
  struct Same {
    const char* name;
    hipDeviceAttribute_t attribute;
    int64_t property;
  };
#define HIPVET_SAME(name, value, property) {#name, name, static_cast<int64_t>(properties.property)},
  for (const Same& same : std::initializer_list<Same>{HIPVET_HIP_ATTRIBUTES(HIPVET_SAME)}) {
    int value = -1;
    HIP_TRY(hipDeviceGetAttribute(&value, same.attribute, t.gpu()));
    VERIFY_EQ(value, same.property, same.name);
  }
#undef HIPVET_SAME
  hipDevice_t device = -1;
  char name[sizeof properties.name] = {};
  size_t bytes = 0;
  size_t free = 0;
  HIP_TRY(hipDeviceGet(&device, t.gpu()));
  HIP_TRY(hipDeviceGetName(name, sizeof name, device));
  VERIFY(std::strncmp(name, properties.name, sizeof name) == 0,
         "hipDeviceGetName differs from the name in the properties");
  HIP_TRY(hipDeviceTotalMem(&bytes, device));
  VERIFY_EQ(bytes, properties.totalGlobalMem, "hipDeviceTotalMem");
  HIP_TRY(hipMemGetInfo(&free, &bytes));
  VERIFY(bytes > 0 && free <= bytes, "hipMemGetInfo says that more memory is free than there is");
  return absl::OkStatus();
}

// Without the function, which tells partitions of one GPU apart in some releases only.
absl::StatusOr<std::string> SlotOf(int gpu) {
  char address[32] = {};
  HIP_TRY(hipDeviceGetPCIBusId(address, sizeof address, gpu));
  return absl::AsciiStrToLower(std::string_view(address, strcspn(address, ".")));
}

SCENARIO(
    "device/identity",
    "A device's PCI address and UUID agree with its properties, and the address finds it again.",
    .source = "hip_runtime_api.h: hipDeviceGetPCIBusId, hipDeviceGetByPCIBusId, hipDeviceGetUuid") {
  const hipDeviceProp_tR0600& properties = t.properties();
  ASSIGN_OR_RETURN(const std::string slot, SlotOf(t.gpu()));
  VERIFY(slot == absl::StrFormat("%04x:%02x:%02x", properties.pciDomainID, properties.pciBusID,
                                 properties.pciDeviceID),
         "hipDeviceGetPCIBusId differs from the address in the properties");
  char address[32] = {};
  int found = -1;
  HIP_TRY(hipDeviceGetPCIBusId(address, sizeof address, t.gpu()));
  HIP_TRY(hipDeviceGetByPCIBusId(&found, address));
  ASSIGN_OR_RETURN(const std::string slot_found, SlotOf(found));
  VERIFY(slot_found == slot, "hipDeviceGetByPCIBusId found another GPU");
  VERIFY(hipDeviceGetByPCIBusId(&found, "fffe:fe:1f.7") != hipSuccess,
         "hipDeviceGetByPCIBusId found a GPU that is not there");

  hipDevice_t device = -1;
  hipUUID uuid{};
  HIP_TRY(hipDeviceGet(&device, t.gpu()));
  HIP_TRY(hipDeviceGetUuid(&uuid, device));
  VERIFY(std::ranges::equal(uuid.bytes, properties.uuid.bytes),
         "hipDeviceGetUuid differs from the UUID in the properties");
  return absl::OkStatus();
}

SCENARIO("device/choose",
         "hipChooseDevice picks a device that has what was asked for, if there is one.",
         .source = "hip_runtime_api.h: hipChooseDevice") {
  const hipDeviceProp_tR0600 wanted = {.major = t.properties().major};
  ASSIGN_OR_RETURN(const int count, DeviceCount());
  int chosen = -1;
  HIP_TRY(hipChooseDeviceR0600(&chosen, &wanted));
  VERIFY(chosen >= 0 && chosen < count, "the chosen device does not exist");
  hipDeviceProp_tR0600 properties{};
  HIP_TRY(hipGetDevicePropertiesR0600(&properties, chosen));
  VERIFY(properties.major >= wanted.major, "the chosen device is older than the one asked for");
  HIP_VERIFY(hipChooseDeviceR0600(nullptr, &wanted), hipErrorInvalidValue);
  return VerifyCurrent(t.gpu());
}

SCENARIO("device/own_peer", "A device is not its own peer.",
         .source = "hip_runtime_api.h: hipDeviceCanAccessPeer, hipDeviceEnablePeerAccess") {
  int can_access = -1;
  HIP_TRY(hipDeviceCanAccessPeer(&can_access, t.gpu(), t.gpu()));
  VERIFY_EQ(can_access, 0, "a device's access to itself as a peer");
  VERIFY(hipDeviceEnablePeerAccess(t.gpu(), 0) != hipSuccess, "peer access to itself was enabled");
  return absl::OkStatus();
}

SCENARIO(
    "device/peer_access",
    "Peer access can be enabled where it is offered and nowhere else, once, and disabled once.",
    .source = "hip_runtime_api.h: hipDeviceEnablePeerAccess, hipDeviceDisablePeerAccess",
    .scope = Scope::kHost, .gpus = 2) {
  std::vector<std::string> offered;
  RETURN_IF_ERROR(ForEachPair(t, Pairs::kAll, [&](int gpu, int peer) -> absl::Status {
    int can_access = -1;
    HIP_TRY(hipDeviceCanAccessPeer(&can_access, gpu, peer));
    if (can_access == 0) {
      VERIFY(hipDeviceEnablePeerAccess(peer, 0) != hipSuccess,
             "peer access was enabled where it is not offered");
      return absl::OkStatus();
    }
    offered.push_back(absl::StrCat(gpu, ">", peer));
    HIP_VERIFY(hipDeviceEnablePeerAccess(peer, 1), hipErrorInvalidValue);
    HIP_TRY(hipDeviceEnablePeerAccess(peer, 0));
    const hipError_t enabled_again = hipDeviceEnablePeerAccess(peer, 0);
    HIP_TRY(hipDeviceDisablePeerAccess(peer));
    RETURN_IF_ERROR(VerifyCode("hipDeviceEnablePeerAccess(peer, 0)", enabled_again,
                               hipErrorPeerAccessAlreadyEnabled));
    HIP_VERIFY(hipDeviceDisablePeerAccess(peer), hipErrorPeerAccessNotEnabled);
    return absl::OkStatus();
  }));
  t.Observe("offered", absl::StrJoin(offered, " "));
  return absl::OkStatus();
}

SCENARIO("device/peer_directions", "Disabling peer access one way leaves the other way enabled.",
         .source = "hip_runtime_api.h: hipDeviceEnablePeerAccess, hipDeviceDisablePeerAccess",
         .scope = Scope::kHost, .gpus = 2) {
  return ForEachPair(t, Pairs::kThatCanAccess, [&](int gpu, int peer) -> absl::Status {
    int mutual = 0;
    HIP_TRY(hipDeviceCanAccessPeer(&mutual, peer, gpu));
    if (mutual == 0) return Unsupported(kNoPeerAccess);
    HIP_TRY(hipDeviceEnablePeerAccess(peer, 0));
    absl::Status other_way = OnDevice(peer, [&]() -> absl::Status {
      HIP_TRY(hipDeviceEnablePeerAccess(gpu, 0));
      HIP_TRY(hipDeviceDisablePeerAccess(gpu));
      return absl::OkStatus();
    });
    HIP_TRY(hipSetDevice(gpu));
    HIP_VERIFY(hipDeviceDisablePeerAccess(peer), hipSuccess);
    return other_way;
  });
}

// Children only list their devices, so they touch no GPU that the job does not hold.
absl::Status VerifyVisible(const Trial& t, const std::map<std::string, std::string>& variables,
                           const std::vector<std::string>& expected) {
  At(absl::StrJoin(variables, " ", absl::PairFormatter("=")));
  ASSIGN_OR_RETURN(const std::vector<std::string> seen, DevicesOfChild(t, variables));
  VERIFY(seen == expected, "a new process sees [", absl::StrJoin(seen, " "), "] instead of [",
         absl::StrJoin(expected, " "), "]");
  return absl::OkStatus();
}

// How each of this process's devices is written in the runtime's own mask.
std::vector<std::string> MaskEntries(const Trial& t, size_t count) {
  for (const std::string_view variable : VisibilityVariables(t.release())) {
    const char* mask =
        variable == kDriverMask ? nullptr : std::getenv(std::string(variable).c_str());
    if (mask != nullptr && *mask != '\0') return absl::StrSplit(mask, ',');
  }
  std::vector<std::string> ordinals;
  while (ordinals.size() < count) ordinals.push_back(absl::StrCat(ordinals.size()));
  return ordinals;
}

SCENARIO(
    "device/visibility",
    "A process sees the GPUs that its visibility variable lists, in that order, and no others.",
    .source = "HIP environment variables: HIP_VISIBLE_DEVICES", .scope = Scope::kHost,
    .suite = Suite::kStandard) {
  const std::string variable(VisibilityVariables(t.release())[0]);
  const std::vector<std::string> all = OwnDevices(t);
  const std::vector<std::string> entries = MaskEntries(t, all.size());
  if (entries.size() < all.size())
    return Failure("this process sees more GPUs than its mask lists");
  RETURN_IF_ERROR(VerifyVisible(t, {{variable, "-1"}}, {}));
  RETURN_IF_ERROR(VerifyVisible(t, {{variable, entries[all.size() - 1]}}, {all.back()}));
  if (all.size() == 1) return absl::OkStatus();
  return VerifyVisible(t, {{variable, absl::StrCat(entries[1], ",", entries[0])}},
                       {all[1], all[0]});
}

SCENARIO("device/visibility_nested",
         "HIP_VISIBLE_DEVICES counts among the GPUs that ROCR_VISIBLE_DEVICES leaves.",
         .source = "ROCm documentation: GPU isolation; mcmonkeyprojects/SwarmUI#565",
         .scope = Scope::kHost, .suite = Suite::kStandard,
         .needs = {Capability::kDriverLevelMask}) {
  for (const std::string_view variable : VisibilityVariables(t.release())) {
    if (std::getenv(std::string(variable).c_str()) != nullptr)
      return Unsupported(absl::StrCat(variable, " is already set"));
  }
  const std::vector<std::string> all = OwnDevices(t);
  const std::string own(VisibilityVariables(t.release())[0]);
  const std::string last = absl::StrCat(all.size() - 1);
  RETURN_IF_ERROR(VerifyVisible(t, {{kDriverMask, last}, {own, "0"}}, {all.back()}));
  return VerifyVisible(t, {{kDriverMask, last}, {own, "1"}}, {});
}

}  // namespace
}  // namespace hipvet
