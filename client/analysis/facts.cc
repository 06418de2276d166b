#include "client/analysis/facts.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hipvet {
namespace {

template <typename Items, typename Field>
std::string Distinct(const Items& items, Field field) {
  std::vector<std::string_view> values;
  for (const auto& item : items) values.emplace_back((item.*field)());
  std::erase(values, "");
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return absl::StrJoin(values, " + ");
}

std::string_view PlatformName(v1::Platform platform) {
  switch (platform) {
    case v1::PLATFORM_AMD:
      return "amd";
    case v1::PLATFORM_NVIDIA:
      return "nvidia";
    case v1::PLATFORM_SIMULATED:
      return "simulated";
    default:
      return "";
  }
}

}  // namespace

Facts FactsOf(const v1::Host& host) {
  Facts facts;
  facts[kDriver] = host.driver();
  facts[kRuntime] = host.runtime().version();
  facts[kFirmware] = Distinct(host.gpus(), &v1::Gpu::firmware);
  facts[kKernel] = host.kernel();
  facts[kModel] = Distinct(host.runtime().devices(), &v1::Device::model);
  if (facts[kModel].empty()) facts[kModel] = Distinct(host.gpus(), &v1::Gpu::model);
  facts[kIommu] = host.iommu();
  facts[kPartition] = Distinct(host.gpus(), &v1::Gpu::partition);
  facts[kPlatform] = PlatformName(host.runtime().platform());
  facts[kFault] = host.runtime().injected_fault();
  if (facts[kFault].empty()) facts[kFault] = "none";
  return facts;
}

std::vector<v1::FactChange> ChangedFacts(const Facts& before, const Facts& after) {
  std::vector<v1::FactChange> changes;
  for (size_t i = 0; i < kFactNames.size(); ++i) {
    if (before[i] == after[i]) continue;
    v1::FactChange& change = changes.emplace_back();
    change.set_fact(kFactNames[i]);
    change.set_before(before[i].empty() ? "unknown" : before[i]);
    change.set_after(after[i].empty() ? "unknown" : after[i]);
  }
  return changes;
}

bool VersionMatches(std::string_view version, std::string_view wanted) {
  return !wanted.empty() && absl::StartsWithIgnoreCase(version, wanted) &&
         (version.size() == wanted.size() || !absl::ascii_isalnum(version[wanted.size()]));
}

std::string_view PciSlot(std::string_view address) { return address.substr(0, address.rfind('.')); }

const v1::Gpu* PhysicalGpu(const v1::Host& host, const v1::Device& device) {
  const v1::Gpu* in_same_slot = nullptr;
  if (device.pci_address().empty()) return nullptr;
  for (const v1::Gpu& gpu : host.gpus()) {
    if (gpu.pci_address() == device.pci_address()) return &gpu;
    if (PciSlot(gpu.pci_address()) == PciSlot(device.pci_address())) in_same_slot = &gpu;
  }
  return in_same_slot;
}

bool NamesDevice(std::string_view text, const v1::Device& device) {
  const std::string_view address = device.pci_address();
  return !text.empty() &&
         (text == absl::StrCat(device.ordinal()) || absl::EqualsIgnoreCase(text, device.uuid()) ||
          absl::EqualsIgnoreCase(text, address) ||
          absl::EqualsIgnoreCase(text, address.substr(address.find(':') + 1)));
}

}  // namespace hipvet
