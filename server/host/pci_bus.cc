#include "server/host/pci_bus.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "server/host/pci_address.h"

namespace hipvet::host {
namespace {

constexpr uint64_t kAmdGraphics = 0x1002;
constexpr uint64_t kAmdProcessors = 0x1022;
constexpr uint64_t kNvidia = 0x10de;

constexpr uint64_t kVgaClass = 0x0300;
// VGA, 3D controller, other display (MI200) and processing accelerator (MI300).
constexpr std::array<uint64_t, 4> kGpuClasses = {kVgaClass, 0x0302, 0x0380, 0x1200};

uint64_t ClassOf(const Path& device) { return ReadNumber(device / "class").value_or(0) >> 8; }

v1::Platform GpuVendor(const Path& device) {
  const std::optional<uint64_t> vendor = ReadNumber(device / "vendor");
  if ((vendor != kAmdGraphics && vendor != kNvidia) ||
      std::ranges::count(kGpuClasses, ClassOf(device)) == 0) {
    return v1::PLATFORM_UNSPECIFIED;
  }
  return vendor == kNvidia ? v1::PLATFORM_NVIDIA : v1::PLATFORM_AMD;
}

// From `16.0 GT/s PCIe`. Zero from `Unknown`.
uint32_t ReadGeneration(const Path& file) {
  constexpr std::array kRates = {2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
  const std::string text = ReadText(file);
  double rate = 0;
  if (!absl::SimpleAtod(text.substr(0, text.find(' ')), &rate)) return 0;
  const auto* found = std::ranges::find(kRates, rate);
  return found == kRates.end() ? 0 : found - kRates.begin() + 1;
}

// A device without a link of its own reads as 0, 63 or 255.
uint32_t ReadWidth(const Path& file) {
  const uint64_t width = ReadNumber(file).value_or(0);
  return width <= 32 ? width : 0;
}

// Most of AMD's GPUs sit behind a switch in their own package, whose inner link is always at its
// best. Only the switch's downstream port tells: an MI300X's upstream one has the processors'
// vendor number, as a root port may.
Path PortToHost(const Path& device) {
  const Path downstream = device.parent_path();
  const Path upstream = downstream.parent_path();
  return ReadNumber(downstream / "vendor") == kAmdGraphics && Exists(upstream / "vendor") ? upstream
                                                                                          : device;
}

void ReadLink(const Path& device, v1::Adapter& adapter) {
  std::error_code unknown;
  const Path port = PortToHost(std::filesystem::canonical(device, unknown));
  if (unknown) return;
  const uint32_t width = ReadWidth(port / "current_link_width");
  if (width == 0) return;
  v1::PcieLink& link = *adapter.mutable_gpu()->mutable_pcie();
  link.set_width(width);
  link.set_max_width(ReadWidth(port / "max_link_width"));
  link.set_generation(ReadGeneration(port / "current_link_speed"));
  link.set_max_generation(ReadGeneration(port / "max_link_speed"));
  adapter.set_slot_width(ReadWidth(port.parent_path() / "max_link_width"));
}

bool IsIntegratedOrAncient(const Path& root, const std::string& address,
                           const std::vector<std::string>& bus) {
  const Path device = PciDevice(root, address);
  // Maxwell, the oldest that CUDA 12 supports.
  constexpr uint64_t kFirstNvidiaDevice = 0x1340;
  if (ReadNumber(device / "vendor") == kNvidia) {
    return ReadNumber(device / "device") < kFirstNvidiaDevice;
  }
  // Lower numbers are processors' graphics and old chips, such as the ES1000 of server boards.
  constexpr uint64_t kFirstDiscreteDevice = 0x6600;
  if (ReadNumber(device / "device") < kFirstDiscreteDevice) return true;
  // A processor's graphics share their slot with its USB and security controllers.
  return DrivesDisplays(device) && std::ranges::any_of(bus, [&](const std::string& other) {
           return FirstFunction(other) == FirstFunction(address) &&
                  ReadNumber(PciDevice(root, other) / "vendor") == kAmdProcessors;
         });
}

std::string IommuMode(const Path& device) {
  if (!Exists(device / "iommu_group")) return "off";
  const std::string type = ReadText(device / "iommu_group/type");
  if (type == "identity") return "passthrough";
  return type.starts_with("DMA") ? "translated" : "";
}

}  // namespace

Path PciDevice(const Path& root, std::string_view address) {
  return root / "sys/bus/pci/devices" / address;
}

bool DrivesDisplays(const Path& device) { return ClassOf(device) == kVgaClass; }

void ReadPciBus(const Path& root, v1::Platform vendor, v1::HostFacts& facts) {
  const std::vector<std::string> bus = List(PciDevice(root, ""));
  facts.set_pci_devices(bus.size());
  for (const std::string& address : bus) {
    const Path device = PciDevice(root, address);
    const v1::Platform maker = GpuVendor(device);
    if (maker == v1::PLATFORM_UNSPECIFIED) continue;
    if (vendor != v1::PLATFORM_UNSPECIFIED && vendor != maker) continue;
    v1::Adapter& adapter = *facts.add_adapters();
    adapter.mutable_gpu()->set_pci_address(address);
    adapter.mutable_gpu()->set_vendor(maker);
    adapter.set_bound_driver(LinkName(device / "driver"));
    // With SR-IOV either side may be the one that computes here.
    const bool virtualised = ReadNumber(device / "sriov_numvfs") > 0 || Exists(device / "physfn");
    adapter.set_incidental(virtualised || adapter.bound_driver() == "radeon" ||
                           IsIntegratedOrAncient(root, address, bus));
    ReadLink(device, adapter);
    if (facts.host().iommu().empty()) facts.mutable_host()->set_iommu(IommuMode(device));
  }
}

v1::Adapter& AdapterAt(std::string_view address, v1::Platform vendor, v1::HostFacts& facts) {
  if (v1::Adapter* known = FindPhysical(*facts.mutable_adapters(), address)) return *known;
  v1::Adapter& adapter = *facts.add_adapters();
  adapter.mutable_gpu()->set_pci_address(address);
  adapter.mutable_gpu()->set_vendor(vendor);
  return adapter;
}

}  // namespace hipvet::host
