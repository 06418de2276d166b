#include "server/host/census.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/host/pci_address.h"

namespace hipvet::host {
namespace {

// Whether the masks name as many devices as the runtime shows. Otherwise some are lost, or
// the masks are wrong.
bool MasksAddUp(const std::vector<std::string_view>& masks, int devices) {
  return std::ranges::any_of(masks, [&](std::string_view mask) {
    return !mask.ends_with('=') && std::ranges::count(mask, ',') + 1 == devices;
  });
}

v1::Finding ExplainAbsence(const v1::HostFacts& facts, const v1::Runtime& runtime,
                           const v1::Adapter& adapter, int partitions_shown) {
  const std::string_view gpu = AddressOf(adapter);
  const auto hidden = [&](v1::Verdict verdict, std::string_view why) {
    return MakeFinding("gpu_hidden", verdict, absl::StrCat("GPU ", gpu, " is not tested: ", why),
                       gpu);
  };
  const auto missing = [&](std::string_view how) {
    return MakeFinding("gpu_missing", v1::VERDICT_NONCONFORMANT,
                       absl::StrCat("GPU ", gpu, " ", how, "; see the kernel's log"), gpu);
  };
  if (!adapter.in_driver()) return missing("is on the PCI bus but not in the compute driver");
  if (const v1::DeviceFile* file = FirstClosed(adapter.files())) {
    const bool withheld = file->access() == v1::DeviceFile::ACCESS_FORBIDDEN ||
                          (file->access() == v1::DeviceFile::ACCESS_MISSING && facts.container());
    return withheld ? hidden(v1::VERDICT_CONFORMANT, "this container or cgroup was not given it")
                    : hidden(v1::VERDICT_INCONCLUSIVE, ExplainAccess(facts, *file));
  }
  if (adapter.files().empty() && facts.container()) {
    return hidden(v1::VERDICT_CONFORMANT, "this container was not given it");
  }
  if (const auto masks = MasksOn(facts, runtime.platform()); !masks.empty()) {
    const std::string names = absl::StrJoin(masks, " ");
    return MasksAddUp(masks, runtime.devices_size())
               ? hidden(v1::VERDICT_CONFORMANT, absl::StrCat("it is masked by ", names))
               : hidden(
                     v1::VERDICT_INCONCLUSIVE,
                     absl::StrCat("the runtime does not show the devices that ", names, " names"));
  }
  if (std::ranges::any_of(facts.adapters(), [](const v1::Adapter& other) {
        return other.gpu().partition() == "MIG";
      })) {
    return hidden(v1::VERDICT_CONFORMANT, "with MIG on, CUDA shows a process only one instance");
  }
  if (partitions_shown == 0) return missing("is in the driver but not in the runtime");
  return missing(absl::StrFormat("has %d partitions in the driver but %d in the runtime",
                                 adapter.files_size(), partitions_shown));
}

}  // namespace

bool IsExpected(const v1::Adapter& adapter) {
  // Any other driver, such as vfio-pci, pci-stub or AMD's gim, holds it for virtual machines.
  const std::set<std::string_view> host_drivers = {"", "amdgpu", "nvidia", "nouveau", "NovaCore"};
  return !adapter.incidental() && host_drivers.contains(adapter.bound_driver());
}

std::vector<std::string_view> MasksOn(const v1::HostFacts& facts, v1::Platform platform) {
  std::vector<std::string_view> masks;
  for (const std::string& mask : facts.masks()) {
    // HIP heeds CUDA's variable too.
    if (platform == v1::PLATFORM_AMD || mask.starts_with("CUDA_")) masks.push_back(mask);
  }
  return masks;
}

const v1::DeviceFile* FirstClosed(const google::protobuf::RepeatedPtrField<v1::DeviceFile>& files) {
  const auto closed = std::ranges::find_if(files, [](const v1::DeviceFile& file) {
    return file.access() != v1::DeviceFile::ACCESS_GRANTED;
  });
  return closed == files.end() ? nullptr : &*closed;
}

std::string ExplainAccess(const v1::HostFacts& facts, const v1::DeviceFile& file) {
  const std::string_view path = file.path();
  if (file.access() == v1::DeviceFile::ACCESS_DENIED) {
    return absl::StrFormat("user %s may not open %s; add the user to its group, %s, and restart",
                           facts.user(), path, file.group());
  }
  if (file.access() == v1::DeviceFile::ACCESS_FORBIDDEN) {
    return absl::StrFormat("a device cgroup forbids %s; allow it in the container, unit or job",
                           path);
  }
  if (facts.container()) return absl::StrFormat("this container has no %s; pass it in", path);
  return absl::StrCat(path, path.starts_with("/dev/nvidia")
                                ? " does not exist, or no module serves it; run `nvidia-smi` and "
                                  "`nvidia-modprobe -u -c 0` as root, or restart hipvetd's unit"
                                : " does not exist; check udev and the kernel's log");
}

std::vector<v1::Finding> FindAbsentGpus(const v1::HostFacts& facts, const v1::Runtime& runtime) {
  std::map<const v1::Adapter*, int> shown;
  std::set<std::string> off_the_bus;
  for (const v1::Device& device : runtime.devices()) {
    if (const v1::Adapter* adapter = FindPhysical(facts.adapters(), device.pci_address())) {
      ++shown[adapter];
    } else {
      off_the_bus.insert(device.pci_address().empty() ? std::to_string(device.ordinal())
                                                      : FirstFunction(device.pci_address()));
    }
  }
  std::vector<v1::Finding> findings;
  for (const v1::Adapter& adapter : facts.adapters()) {
    if (adapter.gpu().vendor() != runtime.platform() || !IsExpected(adapter)) continue;
    // Each partition has a device file of its own.
    if (shown[&adapter] >= std::max(1, adapter.files_size())) continue;
    findings.push_back(ExplainAbsence(facts, runtime, adapter, shown[&adapter]));
  }
  // A sandbox may give the runtime other addresses than the bus has. Then only the count tells.
  if (findings.size() <= off_the_bus.size()) findings.clear();
  // With both vendors' GPUs, a broken runtime must not be passed over for the other one.
  for (const v1::Adapter& adapter : facts.adapters()) {
    if (adapter.gpu().vendor() == runtime.platform() || !IsExpected(adapter)) continue;
    findings.push_back(MakeFinding(
        "other_vendor", v1::VERDICT_INCONCLUSIVE,
        absl::StrCat("GPU ", AddressOf(adapter),
                     " is not tested: it is another vendor's than the "
                     "runtime that started; say which to test with --runtime amd or nvidia"),
        AddressOf(adapter)));
  }
  return findings;
}

}  // namespace hipvet::host
