#include "server/host/diagnosis.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/host/census.h"

namespace hipvet::host {
namespace {

using Failure = v1::StartFailure;
constexpr v1::Verdict kHostsFault = v1::VERDICT_NONCONFORMANT;
constexpr v1::Verdict kNoJudgement = v1::VERDICT_INCONCLUSIVE;

// HIP and CUDA agree on those that both have.
constexpr int kInsufficientDriver = 35;
constexpr int kNoDevice = 100;
constexpr int kInvalidDevice = 101;
constexpr int kSystemNotReady = 802;
constexpr int kSystemDriverMismatch = 803;
constexpr int kCompatNotSupported = 804;

// The runtime's or the worker's words on one line. Of a long text the ends are kept: the first
// says how the worker ended, and the last is its latest output.
std::string Words(const Failure& failure) {
  constexpr size_t kHead = 150;
  constexpr size_t kTail = 350;
  std::string words =
      absl::StrJoin(absl::StrSplit(failure.message(), '\n', absl::SkipWhitespace()), " | ");
  absl::RemoveExtraAsciiWhitespace(&words);
  if (words.size() <= kHead + kTail) return words;
  const auto character_at = [&](size_t at) {
    while (at > 0 && (words[at] & 0xc0) == 0x80) --at;
    return at;
  };
  const size_t head = character_at(kHead);
  return words.replace(head, character_at(words.size() - kTail) - head, " ... ");
}

std::string PathsTried(const Failure& failure) {
  if (failure.paths_tried().empty()) return "";
  return absl::StrCat("; looked for ", absl::StrJoin(failure.paths_tried(), ", "));
}

// What the worker's failure says by itself.
v1::Finding Restate(const Failure& failure, v1::Verdict verdict) {
  switch (failure.stage()) {
    case Failure::STAGE_NOT_FOUND:
      return MakeFinding("runtime_missing", verdict,
                         absl::StrCat("no GPU runtime is installed", PathsTried(failure),
                                      "; install one, or name ROCm's folder with --rocm-path"));
    case Failure::STAGE_LOAD:
      return MakeFinding("runtime_unloadable", verdict,
                         absl::StrCat("the runtime cannot be loaded: ", Words(failure),
                                      PathsTried(failure), "; reinstall it with its dependencies"));
    case Failure::STAGE_ABORTED:
      return MakeFinding(
          "runtime_aborted", verdict,
          absl::StrCat("the runtime aborted while starting: ", Words(failure),
                       "; reinstall it, or go back to the last release that worked"));
    default:
      return MakeFinding("runtime_failed", verdict,
                         absl::StrCat("the runtime finds no usable GPU: ", Words(failure),
                                      "; see the kernel's log"));
  }
}

v1::Finding WithoutHardware(const v1::HostFacts& facts, const Failure& failure) {
  std::string bus = "this sandbox shows no PCI bus, and no driver lists a GPU";
  if (!facts.adapters().empty()) {
    bus = absl::StrFormat("the %d on the PCI bus are passed through or only for display",
                          facts.adapters_size());
  } else if (facts.pci_devices() > 0) {
    const bool one_vendor = facts.drivers_size() == 1;
    const bool amd = one_vendor && facts.drivers(0).vendor() == v1::PLATFORM_AMD;
    bus = absl::StrFormat("none of the %d devices on the PCI bus is an %s GPU", facts.pci_devices(),
                          !one_vendor ? "AMD or NVIDIA"
                          : amd       ? "AMD"
                                      : "NVIDIA");
  }
  if (failure.stage() == Failure::STAGE_LOAD || failure.stage() == Failure::STAGE_ABORTED) {
    v1::Finding finding = Restate(failure, kNoJudgement);
    absl::StrAppend(finding.mutable_message(), " (no GPU hardware: ", bus, ")");
    return finding;
  }
  const std::string runtime = failure.stage() == Failure::STAGE_NOT_FOUND
                                  ? "no GPU runtime is installed"
                                  : absl::StrCat("the runtime says: ", Words(failure));
  return MakeFinding("no_gpu", kNoJudgement,
                     absl::StrCat("no GPU hardware: ", bus, ", and ", runtime, PathsTried(failure),
                                  "; to try hipvet without a GPU, use --runtime simulated"));
}

v1::Finding Mismatch(const v1::DriverFacts& driver, const Failure& failure) {
  const auto known = [](std::string_view version) { return version.empty() ? "unknown" : version; };
  return MakeFinding(
      "driver_mismatch", kHostsFault,
      absl::StrFormat("the libraries (%s) and the loaded kernel module (%s) are of different "
                      "versions; reboot or reload the module, or install matching ones",
                      known(driver.library_version()), known(driver.version())) +
          (driver.library_mismatch() ? "" : absl::StrCat(": ", Words(failure))));
}

// What keeps any runtime from the GPUs, whatever this one said.
std::optional<v1::Finding> BelowTheRuntime(const v1::HostFacts& facts, const Failure& failure,
                                           const v1::DriverFacts& driver,
                                           const std::vector<const v1::Adapter*>& gpus) {
  const std::string_view module = driver.vendor() == v1::PLATFORM_AMD ? "amdgpu" : "nvidia";
  if (!driver.loaded()) {
    return MakeFinding("driver_not_loaded", kHostsFault,
                       absl::StrFormat("the %s kernel module is not loaded; run `modprobe %s`, and "
                                       "check that it is built for kernel %s and not blacklisted",
                                       module, module, facts.host().kernel()));
  }
  if (driver.library_mismatch()) return Mismatch(driver, failure);
  if (std::ranges::none_of(gpus, &v1::Adapter::in_driver)) {
    return MakeFinding("gpu_missing", kHostsFault,
                       absl::StrFormat("the %s kernel module is loaded but serves none of the %d "
                                       "GPUs on the PCI bus; see the kernel's log",
                                       module, gpus.size()));
  }
  const v1::DeviceFile* closed = FirstClosed(driver.files());
  const auto is_open = [](const v1::Adapter* gpu) {
    return !gpu->files().empty() && FirstClosed(gpu->files()) == nullptr;
  };
  if (closed == nullptr && std::ranges::none_of(gpus, is_open)) {
    for (const v1::Adapter* gpu : gpus) closed = closed ? closed : FirstClosed(gpu->files());
    if (closed == nullptr && facts.container()) {
      return MakeFinding("no_access", kNoJudgement,
                         "this container was given no GPU; pass them in");
    }
  }
  if (closed == nullptr) return std::nullopt;
  return MakeFinding("no_access", kNoJudgement, ExplainAccess(facts, *closed));
}

v1::Finding WithHardware(const v1::HostFacts& facts, const Failure& failure, v1::Platform vendor) {
  std::vector<const v1::Adapter*> gpus;
  for (const v1::Adapter& adapter : facts.adapters()) {
    if (adapter.gpu().vendor() == vendor && IsExpected(adapter)) gpus.push_back(&adapter);
  }
  const auto found = std::ranges::find(facts.drivers(), vendor, &v1::DriverFacts::vendor);
  const v1::DriverFacts& driver =
      found != facts.drivers().end() ? *found : v1::DriverFacts::default_instance();
  if (auto finding = BelowTheRuntime(facts, failure, driver, gpus)) return *std::move(finding);
  if (failure.platform() != v1::PLATFORM_UNSPECIFIED && failure.platform() != vendor) {
    return MakeFinding("other_vendor", kNoJudgement,
                       absl::StrCat("the runtime that was tried is not for this host's GPUs; use "
                                    "--runtime ",
                                    vendor == v1::PLATFORM_AMD ? "amd" : "nvidia"));
  }

  const int code = failure.hip_error();
  if (code == kSystemNotReady) {
    return MakeFinding("fabric_not_ready", kHostsFault,
                       "the fabric manager is not ready; start nvidia-fabricmanager, of the same "
                       "version as the driver, and wait for it");
  }
  if (code == kInsufficientDriver || code == kSystemDriverMismatch || code == kCompatNotSupported) {
    return Mismatch(driver, failure);
  }
  const bool saw_no_gpu = failure.stage() == Failure::STAGE_INITIALIZE &&
                          (code == 0 || code == kNoDevice || code == kInvalidDevice);
  if (const auto masks = MasksOn(facts, vendor); saw_no_gpu && !masks.empty()) {
    return MakeFinding("gpus_masked", kNoJudgement,
                       absl::StrCat("every GPU is masked by ", absl::StrJoin(masks, " "),
                                    "; unset or correct that where hipvet is started"));
  }
  const auto in_mig_mode = [](const v1::Adapter* gpu) { return gpu->gpu().partition() == "MIG"; };
  if (saw_no_gpu && std::ranges::any_of(gpus, in_mig_mode)) {
    return MakeFinding("gpus_masked", kNoJudgement,
                       "MIG is on and no instance is available; create one, or turn MIG off");
  }
  // An image without a runtime says nothing of the host under it.
  const bool image_lacks_it = facts.container() && failure.stage() == Failure::STAGE_NOT_FOUND;
  return Restate(failure, image_lacks_it ? kNoJudgement : kHostsFault);
}

}  // namespace

v1::Platform HardwareVendor(const v1::HostFacts& facts, const Failure& failure) {
  v1::Platform vendor = v1::PLATFORM_UNSPECIFIED;
  for (const v1::DriverFacts& driver : facts.drivers()) {
    if (driver.library_mismatch()) vendor = driver.vendor();
  }
  for (const v1::Adapter& adapter : facts.adapters()) {
    if (!IsExpected(adapter)) continue;
    vendor = adapter.gpu().vendor();
    if (vendor == failure.platform()) break;
  }
  return vendor;
}

v1::Finding Diagnose(const v1::HostFacts& facts, const Failure& failure) {
  if (failure.stage() == Failure::STAGE_CONFIGURATION) {
    return MakeFinding("configuration", kNoJudgement, Words(failure) + PathsTried(failure));
  }
  // The probe did not answer, so nothing is known of the hardware.
  if (facts.drivers().empty()) return Restate(failure, kNoJudgement);
  const v1::Platform vendor = HardwareVendor(facts, failure);
  if (vendor == v1::PLATFORM_UNSPECIFIED) return WithoutHardware(facts, failure);
  if (vendor == v1::PLATFORM_SIMULATED) return Restate(failure, kHostsFault);
  return WithHardware(facts, failure, vendor);
}

}  // namespace hipvet::host
