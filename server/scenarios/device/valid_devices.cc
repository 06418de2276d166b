// hipSetValidDevices does nothing on a thread that has called hipSetDevice, so every use of it here
// is on a new thread.
#include "server/harness/child.h"
#include "server/harness/threads.h"
#include "server/scenarios/device/selection.h"
#include "server/scenarios/peer_access.h"

namespace hipvet {
namespace {

const std::vector<Capability> kNeeds = {Capability::kValidDevices};

absl::Status SetValid(std::vector<int> devices) {
  HIP_TRY(hipSetValidDevices(devices.data(), devices.size()));
  return absl::OkStatus();
}

absl::Status Select(const Trial& t, const std::vector<int>& devices) {
  RETURN_IF_ERROR(VerifyCurrent(0));
  RETURN_IF_ERROR(SetValid(devices));
  return VerifyWorksOn(t, devices[0]);
}

SCENARIO(
    "device/valid_bad_arguments",
    "hipSetValidDevices refuses a missing list, a bad length and an unknown device, and accepts a "
    "good list.",
    .source =
        "hip-tests: Unit_hipSetValidDevices_Negative and _Negative_Length_Lessthan_DeviceArrSize",
    .needs = kNeeds) {
  ASSIGN_OR_RETURN(const int count, DeviceCount());
  return OnNewThread([&]() -> absl::Status {
    std::vector<int> good(count + 2, t.gpu());
    int unknown_first[] = {count, t.gpu()};
    int unknown_second[] = {t.gpu(), count};
    int negative[] = {-1};
    HIP_VERIFY(hipSetValidDevices(nullptr, 1), hipErrorInvalidValue);
    HIP_VERIFY(hipSetValidDevices(good.data(), -1), hipErrorInvalidValue);
    HIP_VERIFY(hipSetValidDevices(good.data(), count + 1), hipErrorInvalidValue);
    HIP_VERIFY(hipSetValidDevices(good.data(), count + 2), hipErrorInvalidValue);
    HIP_VERIFY(hipSetValidDevices(unknown_first, 1), hipErrorInvalidDevice);
    HIP_VERIFY(hipSetValidDevices(negative, 1), hipErrorInvalidDevice);
    if (count > 1) HIP_VERIFY(hipSetValidDevices(unknown_second, 2), hipErrorInvalidDevice);
    HIP_VERIFY(hipSetValidDevices(nullptr, 0), hipSuccess);
    return Select(t, {t.gpu()});
  });
}

SCENARIO("device/valid_order", "A thread works on the first device of its list.",
         .source = "hip-tests: Unit_hipSetValidDevices_Positive_Basic and _WithAllDevicesInSystem",
         .scope = Scope::kHost, .gpus = 2, .needs = kNeeds) {
  std::vector<int> devices(t.gpus().rbegin(), t.gpus().rend());
  for (size_t turn = 0; turn < devices.size(); ++turn) {
    At("first=", devices[0]);
    RETURN_IF_ERROR(OnNewThread([&] { return Select(t, devices); }));
    std::ranges::rotate(devices, devices.begin() + 1);
  }
  return absl::OkStatus();
}

SCENARIO("device/valid_in_turn",
         "One thread moves from device to device by setting each as the valid one.",
         .source = "hip-tests: Unit_hipSetValidDevices_WithAllDevicesInSystem",
         .scope = Scope::kHost, .gpus = 2, .needs = {Capability::kValidDevicesAgain}) {
  return OnNewThread([&]() -> absl::Status {
    for (const int gpu : t.gpus()) {
      At("gpu=", gpu);
      RETURN_IF_ERROR(SetValid({gpu}));
      RETURN_IF_ERROR(VerifyWorksOn(t, gpu));
    }
    return absl::OkStatus();
  });
}

SCENARIO("device/valid_length",
         "Only as much of the list as its length says is read, and a length of 0 selects nothing.",
         .source = "hip-tests: Unit_hipSetValidDevices_Positive_Cases", .scope = Scope::kHost,
         .gpus = 2, .needs = kNeeds) {
  ASSIGN_OR_RETURN(const int count, DeviceCount());
  const int last = std::ranges::max(t.gpus());
  for (const int beyond : {0, count}) {
    At("beyond_the_length=", beyond);
    RETURN_IF_ERROR(OnNewThread([&]() -> absl::Status {
      int devices[] = {last, beyond};
      HIP_TRY(hipSetValidDevices(nullptr, 0));
      RETURN_IF_ERROR(VerifyCurrent(0));
      HIP_TRY(hipSetValidDevices(devices, 0));
      RETURN_IF_ERROR(VerifyCurrent(0));
      HIP_TRY(hipSetValidDevices(devices, 1));
      return VerifyWorksOn(t, last);
    }));
  }
  return absl::OkStatus();
}

SCENARIO("device/valid_against_set",
         "hipSetDevice overrides the list, and a later list does not override it.",
         .source = "hip-tests: Unit_hipSetValidDevices_Positive_Basic", .scope = Scope::kHost,
         .gpus = 2, .needs = kNeeds) {
  const int listed = t.gpus().back();
  const int chosen = t.gpus().front();
  return OnNewThread([&]() -> absl::Status {
    RETURN_IF_ERROR(Select(t, {listed}));
    HIP_TRY(hipSetDevice(chosen));
    RETURN_IF_ERROR(VerifyWorksOn(t, chosen));
    RETURN_IF_ERROR(SetValid({listed}));
    return VerifyWorksOn(t, chosen);
  });
}

const Parameter<bool> kAtOnce("threads", {{"in_turn", false}, {"at_once", true}});

SCENARIO("device/valid_threads", "Each thread's list is its own.",
         .source = "hip-tests: Unit_hipSetValidDevices_MultiThread", .over = {kAtOnce},
         .scope = Scope::kHost, .gpus = 2, .needs = kNeeds) {
  // From the highest ordinal down, so that a list that leaks shows in the next thread.
  const auto select = [&](int i) { return Select(t, {t.gpus().rbegin()[i]}); };
  if (t[kAtOnce]) RETURN_IF_ERROR(InThreads(t.gpus().size(), select));
  for (size_t i = 0; !t[kAtOnce] && i < t.gpus().size(); ++i)
    RETURN_IF_ERROR(OnNewThread([&] { return select(i); }));
  return VerifyCurrent(t.gpu());
}

SCENARIO("device/valid_processes", "Each process's list is its own.",
         .source = "hip-tests: Unit_hipSetValidDevices_MultiProcess", .scope = Scope::kHost,
         .gpus = 2, .needs = kNeeds) {
  const std::vector<int> two = {t.gpus()[0], t.gpus()[1]};
  return OnNewThread([&]() -> absl::Status {
    RETURN_IF_ERROR(Select(t, {two[1], two[0]}));
    // The child goes through both orders meanwhile.
    RETURN_IF_ERROR(
        RunInChildren(t, 1, "device/valid_order", two, [&] { return VerifyWorksOn(t, two[1]); }));
    return VerifyWorksOn(t, two[1]);
  });
}

SCENARIO("device/valid_peer_copy",
         "Memory on a device selected by its list takes a copy from a peer.",
         .source = "hip-tests: Unit_hipSetValidDevices_with_hipMemcpyPeer", .scope = Scope::kHost,
         .gpus = 2, .needs = kNeeds) {
  return ForEachPair(t, Pairs::kWithAccessOn, [&](int source, int selected) -> absl::Status {
    constexpr size_t kBytes = 4096;
    const Pattern data = t.NewPattern();
    ASSIGN_OR_RETURN(const Buffer from, t.Filled(Memory::kDevice, kBytes, data, {source}));
    ASSIGN_OR_RETURN(const Buffer back, t.Poisoned(Memory::kPageable, kBytes, data));
    RETURN_IF_ERROR(OnNewThread([&]() -> absl::Status {
      RETURN_IF_ERROR(Select(t, {selected}));
      ASSIGN_OR_RETURN(const Allocation to, Allocate(Memory::kDevice, kBytes));
      HIP_TRY(hipMemcpyPeer(to.data, selected, from.data, source, kBytes));
      HIP_TRY(hipMemcpy(back.data, to.data, kBytes, hipMemcpyDeviceToHost));
      return Free(to);
    }));
    return t.ExpectHolds(back, data);
  });
}

}  // namespace
}  // namespace hipvet
