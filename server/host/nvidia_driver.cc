// NVIDIA's driver, through /proc and its management library.

#include <dlfcn.h>
#include <link.h>
#include <nvml.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "server/host/driver.h"
#include "server/host/pci_bus.h"

// Calls an NVML function by name. One that this library lacks fails like any other.
#define NVML(function, ...) Call<decltype(function)>(#function __VA_OPT__(, ) __VA_ARGS__)

namespace hipvet::host {
namespace {

using ProcessList = std::optional<std::vector<nvmlProcessInfo_t>>;
using Text = std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE>;

bool Ok(nvmlReturn_t result) { return result == NVML_SUCCESS; }

// The file outlives its module. CUDA mends that through a setuid helper, which a service cannot
// run.
v1::DeviceFile CheckUnifiedMemoryFile(const Path& root) {
  v1::DeviceFile file = CheckDeviceFile(root, "/dev/nvidia-uvm");
  const std::string majors = ReadText(root / "proc/devices") + "\n";
  struct stat status{};
  if (absl::StrContains(majors, " nvidia") &&
      stat((root / "dev/nvidia-uvm").c_str(), &status) == 0 &&
      !absl::StrContains(majors, absl::StrFormat("\n%3d nvidia-uvm\n", major(status.st_rdev)))) {
    file.set_access(v1::DeviceFile::ACCESS_MISSING);
  }
  return file;
}

class NvidiaDriver : public Driver {
 public:
  // NVML is never shut down: that is slow, and the process ends soon.
  NvidiaDriver(Path root, const std::string& nvml)
      : root_(std::move(root)), library_(dlopen(nvml.c_str(), RTLD_LAZY | RTLD_LOCAL)) {}

  void Enumerate(v1::HostFacts& facts) override {
    const nvmlReturn_t started = NVML(nvmlInit_v2);
    v1::DriverFacts& driver = *facts.add_drivers();
    driver.set_vendor(v1::PLATFORM_NVIDIA);
    driver.set_library_mismatch(started == NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    driver.set_loaded(Ok(started) || driver.library_mismatch() ||
                      Exists(root_ / "sys/module/nvidia") || Exists(root_ / "proc/driver/nvidia"));
    if (!driver.loaded()) return;
    driver.set_library_version(LibraryVersion());
    driver.set_version(ReadText(root_ / "sys/module/nvidia/version"));
    if (Text text{}; driver.version().empty() &&
                     Ok(NVML(nvmlSystemGetDriverVersion, text.data(), text.size()))) {
      driver.set_version(Printable(text.data()));
    }
    *driver.add_files() = CheckDeviceFile(root_, "/dev/nvidiactl");
    *driver.add_files() = CheckUnifiedMemoryFile(root_);

    // A container sees which driver has each GPU on the bus, but only its own in /proc and NVML.
    for (v1::Adapter& adapter : *facts.mutable_adapters()) {
      if (adapter.bound_driver() == "nvidia") adapter.set_in_driver(true);
    }
    for (const std::string& address : List(root_ / "proc/driver/nvidia/gpus")) {
      AddFromProc(address, facts);
    }
    unsigned count = 0;
    if (!Ok(started) || !Ok(NVML(nvmlDeviceGetCount_v2, &count))) return;
    for (unsigned index = 0; index < count; ++index) AddFromNvml(index, facts);
  }

  void Describe(v1::Adapter& adapter) override {
    v1::Gpu& gpu = *adapter.mutable_gpu();
    const nvmlDevice_t device = Handle(gpu.pci_address());
    if (device == nullptr) return;
    Text text{};
    if (Ok(NVML(nvmlDeviceGetUUID, device, text.data(), text.size()))) {
      gpu.set_uuid(Printable(text.data()));
    }
    if (Ok(NVML(nvmlDeviceGetName, device, text.data(), text.size()))) {
      gpu.set_model(Printable(text.data()));
    }
    if (Ok(NVML(nvmlDeviceGetVbiosVersion, device, text.data(), text.size()))) {
      gpu.set_firmware(Printable(text.data()));
    }
    if (int major = 0, minor = 0;
        Ok(NVML(nvmlDeviceGetCudaComputeCapability, device, &major, &minor))) {
      gpu.set_architecture(absl::StrCat("sm_", major, minor));
    }
    if (unsigned mode = 0, pending = 0;
        Ok(NVML(nvmlDeviceGetMigMode, device, &mode, &pending)) && mode == NVML_DEVICE_MIG_ENABLE) {
      gpu.set_partition("MIG");
    }
    if (!gpu.has_pcie()) DescribePcie(device, gpu);
    DescribeNvLinks(device, adapter);
  }

  v1::ErrorCounters ReadErrors(const std::string& gpu) override {
    v1::ErrorCounters errors;
    const nvmlDevice_t device = Handle(gpu);
    if (device == nullptr) return errors;
    unsigned long long count = 0;
    if (Ok(NVML(nvmlDeviceGetTotalEccErrors, device, NVML_MEMORY_ERROR_TYPE_CORRECTED,
                NVML_VOLATILE_ECC, &count))) {
      errors.set_correctable(count);
    }
    if (Ok(NVML(nvmlDeviceGetTotalEccErrors, device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
                NVML_VOLATILE_ECC, &count))) {
      errors.set_uncorrectable(count);
    }
    if (unsigned replays = 0; Ok(NVML(nvmlDeviceGetPcieReplayCounter, device, &replays))) {
      errors.set_pcie_replays(replays);
    }
    // Since Ampere rows are remapped instead of pages retired. Either way NVML says only whether.
    if (unsigned rows = 0, pending = 0, failed = 0;
        Ok(NVML(nvmlDeviceGetRemappedRows, device, &rows, &rows, &pending, &failed))) {
      errors.set_pending_bad_pages(pending != 0 ? 1 : 0);
    } else if (nvmlEnableState_t state{};
               Ok(NVML(nvmlDeviceGetRetiredPagesPendingStatus, device, &state))) {
      errors.set_pending_bad_pages(state == NVML_FEATURE_ENABLED ? 1 : 0);
    }
    return errors;
  }

  std::set<Holder> ReadHolders(const std::set<std::string>& gpus) override {
    std::set<Holder> holders;
    for (const std::string& gpu : gpus) {
      const ProcessList processes = ListProcesses(Handle(gpu));
      if (!processes) continue;
      for (const nvmlProcessInfo_t& process : *processes) holders.insert({gpu, process.pid});
    }
    return holders;
  }

  bool ListsHolders(const std::string& gpu) override {
    return ListProcesses(Handle(gpu)).has_value();
  }

  // Recent drivers leave out the processes of other PID namespaces, but not their memory.
  uint64_t ReadUnlistedMemory(const std::string& gpu) override {
    const nvmlDevice_t device = Handle(gpu);
    nvmlEnableState_t display = NVML_FEATURE_DISABLED;
    if (device == nullptr || !Ok(NVML(nvmlDeviceGetDisplayActive, device, &display)) ||
        display != NVML_FEATURE_DISABLED) {
      return 0;
    }
    // A holder may allocate or free meanwhile, so its memory is read on both sides.
    const uint64_t before = ListedMemory(device);
    nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
    if (!Ok(NVML(nvmlDeviceGetMemoryInfo_v2, device, &memory))) return 0;
    const uint64_t listed = std::max(before, ListedMemory(device));
    return memory.used > listed ? memory.used - listed : 0;
  }

 private:
  template <typename Function, typename... Arguments>
  nvmlReturn_t Call(const char* name, Arguments... arguments) const {
    void* const function = library_ != nullptr ? dlsym(library_, name) : nullptr;
    if (function == nullptr) return NVML_ERROR_FUNCTION_NOT_FOUND;
    return reinterpret_cast<Function*>(function)(arguments...);
  }

  nvmlDevice_t Handle(const std::string& gpu) const {
    const auto found = handles_.find(gpu);
    return found == handles_.end() ? nullptr : found->second;
  }

  ProcessList AskForProcesses(nvmlDevice_t device) const {
    unsigned count = 32;
    std::vector<nvmlProcessInfo_t> processes;
    nvmlReturn_t result = NVML_ERROR_INSUFFICIENT_SIZE;
    for (int tries = 0; tries < 3 && result == NVML_ERROR_INSUFFICIENT_SIZE; ++tries) {
      processes.resize(count *= 2);
      result = NVML(nvmlDeviceGetComputeRunningProcesses_v3, device, &count, processes.data());
    }
    if (!Ok(result)) return std::nullopt;
    processes.resize(count);
    return processes;
  }

  // With MIG on, it takes privileges to ask of the whole GPU, but none to ask of each instance.
  ProcessList ListProcesses(nvmlDevice_t device) const {
    if (device == nullptr) return std::nullopt;
    ProcessList all = AskForProcesses(device);
    unsigned instances = 0;
    if (all || !Ok(NVML(nvmlDeviceGetMaxMigDeviceCount, device, &instances))) return all;
    for (unsigned index = 0; index < instances; ++index) {
      nvmlDevice_t instance = nullptr;
      if (!Ok(NVML(nvmlDeviceGetMigDeviceHandleByIndex, device, index, &instance))) continue;
      const ProcessList some = AskForProcesses(instance);
      if (!some) return std::nullopt;
      if (!all) all.emplace();
      all->insert(all->end(), some->begin(), some->end());
    }
    return all;
  }

  // The most there can be, if the driver does not say.
  uint64_t ListedMemory(nvmlDevice_t device) const {
    constexpr uint64_t kUnknown = NVML_VALUE_NOT_AVAILABLE;
    const ProcessList processes = ListProcesses(device);
    if (!processes) return kUnknown;
    uint64_t bytes = 0;
    for (const nvmlProcessInfo_t& process : *processes) {
      if (process.usedGpuMemory == kUnknown) return kUnknown;
      bytes += process.usedGpuMemory;
    }
    return bytes;
  }

  // libnvidia-ml.so.1 is a link to libnvidia-ml.so.580.65.06.
  std::string LibraryVersion() const {
    link_map* loaded = nullptr;
    if (library_ == nullptr || dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0)
      return "";
    const std::string target = LinkName(loaded->l_name);
    std::string_view version = target;
    return absl::ConsumePrefix(&version, "libnvidia-ml.so.") ? std::string(version) : "";
  }

  void AddMinor(uint64_t minor, v1::Adapter& adapter) const {
    if (!adapter.files().empty()) return;
    *adapter.add_files() = CheckDeviceFile(root_, absl::StrCat("/dev/nvidia", minor));
  }

  void AddFromProc(const std::string& address, v1::HostFacts& facts) const {
    const std::string text = ReadText(root_ / "proc/driver/nvidia/gpus" / address / "information");
    v1::Adapter& adapter = AdapterAt(absl::AsciiStrToLower(address), v1::PLATFORM_NVIDIA, facts);
    adapter.set_in_driver(true);
    adapter.mutable_gpu()->set_model(Field(text, "Model:"));
    // The operator has told the driver to leave it out.
    if (Field(text, "GPU Excluded:") == "Yes") adapter.set_incidental(true);
    if (const auto minor = ParseNumber(Field(text, "Device Minor:"))) AddMinor(*minor, adapter);
  }

  void AddFromNvml(unsigned index, v1::HostFacts& facts) {
    nvmlDevice_t device = nullptr;
    nvmlPciInfo_t pci{};
    if (!Ok(NVML(nvmlDeviceGetHandleByIndex_v2, index, &device)) ||
        !Ok(NVML(nvmlDeviceGetPciInfo_v3, device, &pci))) {
      return;
    }
    // `busId` is 00000000:C1:00.0, and the only place that has the function.
    const std::string_view id = pci.busId;
    v1::Adapter& adapter =
        AdapterAt(absl::StrFormat("%04x:%02x:%02x.%s", pci.domain, pci.bus, pci.device,
                                  id.empty() ? "0" : Printable(id.substr(id.size() - 1))),
                  v1::PLATFORM_NVIDIA, facts);
    adapter.set_in_driver(true);
    handles_[adapter.gpu().pci_address()] = device;
    if (unsigned minor = 0; Ok(NVML(nvmlDeviceGetMinorNumber, device, &minor))) {
      AddMinor(minor, adapter);
    }
  }

  void DescribePcie(nvmlDevice_t device, v1::Gpu& gpu) const {
    unsigned value = 0;
    if (!Ok(NVML(nvmlDeviceGetCurrPcieLinkWidth, device, &value))) return;
    v1::PcieLink& link = *gpu.mutable_pcie();
    link.set_width(value);
    if (Ok(NVML(nvmlDeviceGetMaxPcieLinkWidth, device, &value))) link.set_max_width(value);
    if (Ok(NVML(nvmlDeviceGetCurrPcieLinkGeneration, device, &value))) link.set_generation(value);
    if (Ok(NVML(nvmlDeviceGetMaxPcieLinkGeneration, device, &value))) {
      link.set_max_generation(value);
    }
  }

  void DescribeNvLinks(nvmlDevice_t device, v1::Adapter& adapter) const {
    v1::Gpu& gpu = *adapter.mutable_gpu();
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
      nvmlEnableState_t state{};
      if (!Ok(NVML(nvmlDeviceGetNvLinkState, device, link, &state))) continue;
      const bool up = state == NVML_FEATURE_ENABLED;
      gpu.set_fabric_links(gpu.fabric_links() + (up ? 1 : 0));
      adapter.set_fabric_links_down(adapter.fabric_links_down() + (up ? 0 : 1));
    }
  }

  const Path root_;
  void* const library_;
  std::map<std::string, nvmlDevice_t> handles_;
};

}  // namespace

std::unique_ptr<Driver> NewNvidiaDriver(const Path& root, const std::string& nvml) {
  return std::make_unique<NvidiaDriver>(root, nvml);
}

}  // namespace hipvet::host
