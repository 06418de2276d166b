// amdgpu and its compute side, KFD, as they show themselves in sysfs.

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/host/driver.h"
#include "server/host/pci_address.h"
#include "server/host/pci_bus.h"

namespace hipvet::host {
namespace {

// A process that only starts the runtime may take a little memory on every GPU.
constexpr uint64_t kLeastMemoryInUse = uint64_t{32} << 20;
// KFD's count of a process's memory has been seen to wrap below zero.
constexpr uint64_t kWrappedMemory = uint64_t{1} << 60;
// gfx900. ROCm 6 has no use for older GPUs.
constexpr uint64_t kOldestTarget = 90000;

uint64_t Property(std::string_view properties, std::string_view name) {
  return ParseNumber(Field(properties, absl::StrCat(name, " "))).value_or(0);
}

// The block that a file in ras/ counts for, or nothing. MI300 has `aca_umc` for `umc_err_count`.
std::string_view CountedBlock(std::string_view file) {
  return absl::ConsumePrefix(&file, "aca_") || absl::ConsumeSuffix(&file, "_err_count") ? file : "";
}

std::string EngineFirmware(const Path& device) {
  std::vector<std::string> engines;
  for (const std::string& file : List(device / "fw_version")) {
    const uint64_t version = ReadNumber(device / "fw_version" / file).value_or(0);
    if (version == 0) continue;
    engines.push_back(absl::StrFormat("%s=%#x", absl::StripSuffix(file, "_fw_version"), version));
  }
  return absl::StrJoin(engines, " ");
}

class AmdDriver : public Driver {
 public:
  explicit AmdDriver(const Path& root) : root_(root), kfd_(root / "sys/class/kfd/kfd") {}

  void Enumerate(v1::HostFacts& facts) override {
    // A GPU's first partition stands for it, and has the lowest number.
    std::vector<std::string> nodes = List(kfd_ / "topology/nodes");
    std::ranges::sort(nodes, {}, ParseNumber);
    v1::DriverFacts& driver = *facts.add_drivers();
    driver.set_vendor(v1::PLATFORM_AMD);
    driver.set_loaded(Exists(root_ / "sys/module/amdgpu") || !nodes.empty());
    if (!driver.loaded()) return;
    // The module that comes with the kernel has no version but the kernel's.
    const std::string version = ReadText(root_ / "sys/module/amdgpu/version");
    driver.set_version(version.empty() ? facts.host().kernel() : version);
    *driver.add_files() = CheckDeviceFile(root_, "/dev/kfd");

    // A device cgroup makes the nodes of other GPUs unreadable, and a sandbox may hide them all.
    bool hidden_nodes = nodes.empty() && facts.container();
    for (const std::string& node : nodes) {
      const std::string properties = ReadText(kfd_ / "topology/nodes" / node / "properties");
      hidden_nodes |= properties.empty();
      if (Property(properties, "simd_count") > 0) AddNode(node, properties, facts);
    }
    for (v1::Adapter& adapter : *facts.mutable_adapters()) {
      if (hidden_nodes && !adapter.in_driver() && adapter.bound_driver() == "amdgpu") {
        AddHidden(adapter);
      }
      if (adapter.gpu().vendor() == v1::PLATFORM_AMD) counter_files_[adapter.gpu().pci_address()];
    }
  }

  void Describe(v1::Adapter& adapter) override {
    v1::Gpu& gpu = *adapter.mutable_gpu();
    const Path device = PciDevice(root_, gpu.pci_address());
    gpu.set_model(ReadText(device / "product_name"));
    gpu.set_firmware(ReadText(device / "vbios_version"));
    gpu.set_engine_firmware(EngineFirmware(device));
    const std::string compute = ReadText(device / "current_compute_partition");
    const std::string memory = ReadText(device / "current_memory_partition");
    gpu.set_partition(absl::StrCat(compute, compute.empty() || memory.empty() ? "" : "/", memory));
    // The links to each GPU of the hive, in hexadecimal. Reading `xgmi_error` would clear it.
    for (std::string_view peer :
         absl::StrSplit(ReadText(device / "xgmi_num_links"), ' ', absl::SkipEmpty())) {
      uint32_t links = 0;
      if (absl::SimpleHexAtoi(peer, &links)) gpu.set_fabric_links(gpu.fabric_links() + links);
    }
  }

  v1::ErrorCounters ReadErrors(const std::string& gpu) override {
    const Path device = PciDevice(root_, gpu);
    v1::ErrorCounters errors = ReadBlockErrors(device / "ras", counter_files_.at(gpu));
    if (const auto replays = ReadNumber(device / "pcie_replay_count")) {
      errors.set_pcie_replays(*replays);
    }
    // A line a page: `0x00000002 : 0x00001000 : P`, with R once retired and F if that failed.
    if (const Path pages = device / "ras/gpu_vram_bad_pages"; Exists(pages)) {
      errors.set_pending_bad_pages(std::ranges::count(ReadText(pages), 'P'));
    }
    return errors;
  }

  std::set<Holder> ReadHolders(const std::set<std::string>& gpus) override {
    std::set<Holder> holders;
    for (const std::string& name : List(kfd_ / "proc")) {
      uint32_t pid = 0;
      if (!absl::SimpleAtoi(name, &pid)) continue;
      const Path process = kfd_ / "proc" / name;
      std::set<std::string> queued;
      for (const std::string& queue : List(process / "queues")) {
        queued.insert(ReadText(process / "queues" / queue / "gpuid"));
      }
      for (const auto& [id, gpu] : gpu_by_id_) {
        if (!gpus.contains(gpu)) continue;
        const uint64_t memory = ReadNumber(process / ("vram_" + id)).value_or(0);
        if (queued.contains(id) || (memory >= kLeastMemoryInUse && memory < kWrappedMemory)) {
          holders.insert({gpu, pid});
        }
      }
    }
    return holders;
  }

  // KFD lists every process, whatever its namespace.
  bool ListsHolders(const std::string& /*gpu*/) override { return true; }
  uint64_t ReadUnlistedMemory(const std::string& /*gpu*/) override { return 0; }

 private:
  using CounterFiles = std::optional<std::vector<std::string>>;

  // A node is a GPU or one of its partitions.
  void AddNode(const std::string& node, std::string_view properties, v1::HostFacts& facts) {
    const uint64_t location = Property(properties, "location_id");
    v1::Adapter& adapter =
        AdapterAt(absl::StrFormat("%04x:%02x:%02x.%x", Property(properties, "domain"),
                                  location >> 8, location >> 3 & 0x1f, location & 7),
                  v1::PLATFORM_AMD, facts);
    v1::Gpu& gpu = *adapter.mutable_gpu();
    adapter.set_in_driver(true);
    *adapter.add_files() = CheckDeviceFile(
        root_, absl::StrCat("/dev/dri/renderD", Property(properties, "drm_render_minor")));
    if (const std::string id = ReadText(kfd_ / "topology/nodes" / node / "gpu_id"); !id.empty()) {
      gpu_by_id_[id] = gpu.pci_address();
    }
    if (const uint64_t id = Property(properties, "unique_id"); id != 0 && gpu.uuid().empty()) {
      gpu.set_uuid(absl::StrFormat("GPU-%016x", id));
    }
    if (const uint64_t target = Property(properties, "gfx_target_version"); target != 0) {
      gpu.set_architecture(
          absl::StrFormat("gfx%d%x%x", target / 10000, target / 100 % 100, target % 100));
      if (target < kOldestTarget) adapter.set_incidental(true);
    }
  }

  void AddHidden(v1::Adapter& adapter) const {
    adapter.set_in_driver(true);
    for (const std::string& name : List(PciDevice(root_, AddressOf(adapter)) / "drm")) {
      if (!name.starts_with("renderD")) continue;
      *adapter.add_files() = CheckDeviceFile(root_, "/dev/dri/" + name);
    }
  }

  // A block may refuse to answer for a while. Only those that answered the first time are ever
  // summed, so that old errors cannot pass for new ones.
  static v1::ErrorCounters ReadBlockErrors(const Path& ras, CounterFiles& files) {
    const bool first = !files.has_value();
    if (first) files.emplace();
    v1::ErrorCounters errors;
    std::set<std::string> blocks;
    for (const std::string& file : first ? List(ras) : *files) {
      const std::string block(CountedBlock(file));
      if (block.empty() || blocks.contains(block)) continue;
      const std::string counts = ReadText(ras / file);
      const std::optional<uint64_t> uncorrectable = ParseNumber(Field(counts, "ue:"));
      if (!uncorrectable.has_value()) {
        if (first) continue;
        return {};
      }
      blocks.insert(block);
      if (first) files->push_back(file);
      // A deferred error is an uncorrectable one whose data nobody has read yet.
      const uint64_t deferred = ParseNumber(Field(counts, "de:")).value_or(0);
      errors.set_uncorrectable(errors.uncorrectable() + *uncorrectable + deferred);
      errors.set_correctable(errors.correctable() + ParseNumber(Field(counts, "ce:")).value_or(0));
    }
    return errors;
  }

  const Path root_;
  const Path kfd_;
  std::map<std::string, std::string> gpu_by_id_;
  std::map<std::string, CounterFiles> counter_files_;
};

}  // namespace

std::unique_ptr<Driver> NewAmdDriver(const Path& root) { return std::make_unique<AmdDriver>(root); }

}  // namespace hipvet::host
