#include "client/analysis/host_pair.h"

#include <algorithm>

namespace hipvet {
namespace {

using Devices = std::vector<const v1::Device*>;

Devices DevicesOf(const JudgedHost& host) {
  Devices devices;
  for (const v1::Device& device : host.record().host().runtime().devices()) {
    devices.push_back(&device);
  }
  return devices;
}

}  // namespace

HostPair::HostPair(const JudgedHost& now, const JudgedHost* before)
    : now_(now), before_(before), slots_before_(now.slots(), kNoSlot) {
  if (before == nullptr) return;
  slots_before_[JudgedHost::kWholeHost] = JudgedHost::kWholeHost;
  Devices unmatched_now = DevicesOf(now);
  Devices unmatched_before = DevicesOf(*before);
  const auto match = [&](auto same) {
    for (const v1::Device*& device : unmatched_now) {
      const auto earlier = std::ranges::find_if(
          unmatched_before, [&](const v1::Device* other) { return same(*device, *other); });
      if (earlier == unmatched_before.end()) continue;
      const int slot = now.SlotOf(device->ordinal());
      const int slot_before = before->SlotOf((*earlier)->ordinal());
      if (slot != JudgedHost::kWholeHost && slot_before != JudgedHost::kWholeHost) {
        slots_before_[slot] = slot_before;
      }
      unmatched_before.erase(earlier);
      device = nullptr;
    }
    std::erase(unmatched_now, nullptr);
  };
  // Ordinals shift when a GPU is lost. Addresses change when a virtual machine restarts, UUIDs
  // when a card is replaced, and both when a cloud host is made anew.
  using Device = const v1::Device&;
  match([](Device a, Device b) { return !a.uuid().empty() && a.uuid() == b.uuid(); });
  match([](Device a, Device b) {
    return !a.pci_address().empty() && a.pci_address() == b.pci_address();
  });
  match([](Device, Device) { return true; });
  for (const v1::Device* device : unmatched_before) {
    if (IsLost(*device)) lost_gpus_.push_back(device);
  }
}

bool HostPair::IsLost(const v1::Device& device) const {
  if (!now_.record().has_host()) return false;
  const auto& asked = now_.spec().devices();
  const auto names_it = [&](const std::string& text) { return NamesDevice(text, device); };
  if (!asked.empty() && std::none_of(asked.begin(), asked.end(), names_it)) return false;

  const v1::Host& host = now_.record().host();
  const v1::Gpu* gpu = PhysicalGpu(host, device);
  if (gpu == nullptr && PhysicalGpu(before_->record().host(), device) != nullptr) return true;
  // Where the runtime did not start, or hipvet's own masks hide the GPU, the verdict says so.
  const auto& shown = host.runtime().devices();
  if (shown.empty() || (gpu != nullptr && now_.verdict() == v1::VERDICT_INCONCLUSIVE)) return false;
  // A GPU that now has fewer partitions is still there.
  return device.pci_address().empty() ||
         std::none_of(shown.begin(), shown.end(), [&](const v1::Device& other) {
           return PciSlot(other.pci_address()) == PciSlot(device.pci_address()) &&
                  PhysicalGpu(host, other) == gpu;
         });
}

Outcomes HostPair::OutcomesBefore(int slot, int id) const {
  if (before_ == nullptr) return {};
  // Where no GPU was found, in either run, the outcomes are the whole host's.
  if (slot == JudgedHost::kWholeHost) return before_->outcomes_anywhere(id);
  const int earlier = slots_before_[slot];
  return before_->outcomes(earlier == kNoSlot ? JudgedHost::kWholeHost : earlier, id);
}

}  // namespace hipvet
