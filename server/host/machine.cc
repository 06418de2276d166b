#include "server/host/machine.h"

#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/host/pci_address.h"
#include "server/host/pci_bus.h"

namespace hipvet::host {
namespace {

// How long a holder that cannot be looked up is given to turn out to have been exiting.
constexpr absl::Duration kExitPause = absl::Milliseconds(50);
constexpr int kExitPauses = 20;

// Stands for a user of whom only the memory shows.
constexpr uint32_t kHiddenPid = 0;
// Less than a CUDA context takes on a data-centre GPU, and far more than an idle one shows.
constexpr uint64_t kLeastHiddenMemory = uint64_t{256} << 20;
// Our own memory can be unaccounted for at one look, while it changes hands.
constexpr int kLooksToConfirm = 4;

void ReadIdentity(const Path& root, v1::HostFacts& facts) {
  v1::Host& host = *facts.mutable_host();
  if (utsname names; uname(&names) == 0) {
    host.set_hostname(Printable(names.nodename));
    host.set_kernel(Printable(names.release));
  }
  host.set_boot_id(ReadText(root / "proc/sys/kernel/random/boot_id"));
}

void ReadSurroundings(const Path& root, v1::HostFacts& facts) {
  for (const char* mask : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                           "CUDA_VISIBLE_DEVICES"}) {
    if (const char* value = std::getenv(mask)) {
      facts.add_masks(absl::StrCat(mask, "=", Printable(value)));
    }
  }
  facts.set_container(!InHostPidNamespace(root) || Exists(root / ".dockerenv") ||
                      Exists(root / "run/.containerenv") || Exists(root / ".singularity.d") ||
                      std::getenv("KUBERNETES_SERVICE_HOST") != nullptr ||
                      std::getenv("ENROOT_PID") != nullptr);
  const passwd* user = getpwuid(getuid());
  facts.set_user(user != nullptr ? Printable(user->pw_name) : std::to_string(getuid()));
}

void Simulate(const v1::ProbeCommand::Start& start, v1::HostFacts& facts) {
  v1::DriverFacts& driver = *facts.add_drivers();
  driver.set_vendor(v1::PLATFORM_SIMULATED);
  driver.set_loaded(true);
  driver.set_version(start.simulated_driver());
  for (uint32_t i = 0; i < start.simulated_gpus(); ++i) {
    v1::Adapter& adapter =
        AdapterAt(absl::StrFormat("ffff:%02x:00.0", i + 1), v1::PLATFORM_SIMULATED, facts);
    adapter.set_in_driver(true);
    adapter.mutable_gpu()->set_firmware(start.simulated_firmware());
  }
}

// Each read may wait for the GPU's firmware, so all GPUs are asked at once.
template <typename Items, typename Function>
void ForEachInParallel(Items& items, Function function) {
  std::vector<std::jthread> threads;
  threads.reserve(items.size());
  for (auto& item : items) threads.emplace_back([&] { function(item); });
}

// A graphics card that no compute driver serves, beside accelerators, is there for the console.
void MarkConsoleCards(const Path& root, v1::HostFacts& facts) {
  const auto displays = [&](const v1::Adapter& adapter) {
    return DrivesDisplays(PciDevice(root, AddressOf(adapter)));
  };
  if (std::ranges::all_of(facts.adapters(), displays)) return;
  for (v1::Adapter& adapter : *facts.mutable_adapters()) {
    if (!adapter.in_driver() && displays(adapter)) adapter.set_incidental(true);
  }
}

std::set<std::string> AdaptersOf(const std::map<std::string, std::string>& asked) {
  std::set<std::string> gpus;
  for (const auto& [spelling, adapter] : asked) gpus.insert(adapter);
  return gpus;
}

v1::GpuUsers Report(const std::map<std::string, std::string>& asked, const std::set<Holder>& users,
                    const Processes& processes) {
  v1::GpuUsers report;
  for (const auto& [spelling, adapter] : asked) {
    v1::Gpu gpu;
    gpu.set_pci_address(spelling);
    for (const Holder& holder : users) {
      if (holder.gpu != adapter) continue;
      v1::Process& user = *gpu.add_users();
      user.set_pid(holder.pid);
      const auto process = processes.find(holder.pid);
      user.set_name(process != processes.end() ? process->second.name
                                               : "a process outside this container");
    }
    if (!gpu.users().empty()) *report.add_gpus() = std::move(gpu);
  }
  return report;
}

}  // namespace

Machine::Machine(const Path& root, const std::string& nvml, const v1::ProbeCommand::Start& start)
    : root_(root),
      host_namespace_(InHostPidNamespace(root)),
      // The simulator has no part in what real drivers log.
      kernel_log_(start.platform() == v1::PLATFORM_SIMULATED ? Path() : root / "dev/kmsg"),
      filter_(host_namespace_) {
  ReadIdentity(root_, facts_);
  if (start.platform() == v1::PLATFORM_SIMULATED) {
    Simulate(start, facts_);
  } else {
    ReadSurroundings(root_, facts_);
    ReadGpus(nvml, start.platform());
  }
}

void Machine::ReadGpus(const std::string& nvml, v1::Platform vendor) {
  ReadPciBus(root_, vendor, facts_);
  if (vendor != v1::PLATFORM_NVIDIA) drivers_[v1::PLATFORM_AMD] = NewAmdDriver(root_);
  if (vendor != v1::PLATFORM_AMD) drivers_[v1::PLATFORM_NVIDIA] = NewNvidiaDriver(root_, nvml);
  for (const auto& [platform, driver] : drivers_) driver->Enumerate(facts_);
  MarkConsoleCards(root_, facts_);
  auto& adapters = *facts_.mutable_adapters();
  std::sort(adapters.pointer_begin(), adapters.pointer_end(),
            [](const auto* a, const auto* b) { return AddressOf(*a) < AddressOf(*b); });
  ForEachInParallel(adapters, [&](v1::Adapter& adapter) {
    if (!adapter.in_driver()) return;
    v1::Gpu& gpu = *adapter.mutable_gpu();
    Driver& driver = *drivers_.at(gpu.vendor());
    driver.Describe(adapter);
    *gpu.mutable_errors() = driver.ReadErrors(gpu.pci_address());
  });
}

v1::GpuUsers Machine::UsersBeforeCases(const v1::ProbeCommand::Gpus& gpus) {
  const Asked asked = Resolve(gpus);
  const std::set<std::string> adapters = AdaptersOf(asked);
  Sighting sighting;
  std::set<Holder> users;
  for (int pauses = 0;; ++pauses) {
    sighting = Look(adapters);
    users = filter_.BeforeCases(sighting);
    for (const std::string& gpu : adapters) {
      Driver* const driver = DriverOf(gpu);
      if (!host_namespace_ && driver != nullptr &&
          std::ranges::count(users, gpu, &Holder::gpu) == 0 &&
          driver->ReadUnlistedMemory(gpu) >= kLeastHiddenMemory) {
        users.insert({gpu, kHiddenPid});
      }
    }
    const auto settled = [&](const Holder& user) {
      return sighting.processes.contains(user.pid) || users_before_cases_.contains(user);
    };
    if (pauses == kExitPauses || std::ranges::all_of(users, settled)) break;
    absl::SleepFor(kExitPause);
  }
  users_before_cases_ = users;
  suspicious_looks_.clear();
  v1::GpuUsers report = Report(asked, users, sighting.processes);
  for (const auto& [spelling, gpu] : asked) {
    Driver* const driver = DriverOf(gpu);
    if (driver != nullptr && !driver->ListsHolders(gpu)) {
      report.add_gpus()->set_pci_address(spelling);
    }
  }
  return report;
}

v1::GpuUsers Machine::UsersDuringCases(const v1::ProbeCommand::Gpus& gpus) {
  const Asked asked = Resolve(gpus);
  const std::set<std::string> adapters = AdaptersOf(asked);
  const Sighting sighting = Look(adapters);
  std::set<Holder> users = filter_.DuringCases(sighting);
  for (const std::string& gpu : adapters) {
    // A hidden user stays for the rest of the job, which has given way to it by then.
    const Holder hidden{gpu, kHiddenPid};
    if (users_before_cases_.contains(hidden) || GainedHiddenUser(gpu, sighting)) {
      users.insert(hidden);
    }
  }
  return Report(asked, users, sighting.processes);
}

// A look counts only if it can account for all that is ours: the driver lists a worker on the GPU
// by the number that it has here, and none is giving up its memory.
bool Machine::GainedHiddenUser(const std::string& gpu, const Sighting& sighting) {
  if (host_namespace_) return false;
  int& looks = suspicious_looks_[gpu];
  if (looks == kLooksToConfirm) return true;
  std::vector<uint32_t> workers;
  for (const auto& [pid, process] : sighting.processes) {
    if (process.ours && process.exiting) return false;
    if (process.ours && sighting.holders.contains({gpu, pid})) workers.push_back(pid);
  }
  if (workers.empty()) return false;
  uint64_t unlisted = DriverOf(gpu)->ReadUnlistedMemory(gpu);
  for (const uint32_t pid : workers) {
    // Reading a worker's mappings can hold it up, so that is done only if it matters.
    if (unlisted >= kLeastHiddenMemory)
      unlisted -= std::min(unlisted, ReadManagedBytes(root_, pid));
  }
  looks = unlisted >= kLeastHiddenMemory ? looks + 1 : 0;
  return looks == kLooksToConfirm;
}

v1::Aftermath Machine::ReadAftermath() {
  v1::Aftermath aftermath;
  for (const v1::Adapter& adapter : facts_.adapters()) {
    v1::Gpu& gpu = *aftermath.add_gpus();
    gpu.set_pci_address(AddressOf(adapter));
  }
  ForEachInParallel(*aftermath.mutable_gpus(), [&](v1::Gpu& gpu) {
    const v1::Gpu& before = FindPhysical(facts_.adapters(), gpu.pci_address())->gpu();
    if (!before.has_errors()) return;
    *gpu.mutable_errors() = drivers_.at(before.vendor())->ReadErrors(gpu.pci_address());
  });
  for (const std::string& line : kernel_log_.Read()) aftermath.add_kernel_log(line);
  return aftermath;
}

Machine::Asked Machine::Resolve(const v1::ProbeCommand::Gpus& gpus) const {
  Asked asked;
  for (const std::string& address : gpus.pci_addresses()) {
    if (const v1::Adapter* adapter = FindPhysical(facts_.adapters(), address)) {
      asked[address] = AddressOf(*adapter);
    }
  }
  if (!gpus.pci_addresses().empty()) return asked;
  for (const v1::Adapter& adapter : facts_.adapters()) {
    asked[adapter.gpu().pci_address()] = AddressOf(adapter);
  }
  return asked;
}

Driver* Machine::DriverOf(const std::string& gpu) const {
  const auto driver = drivers_.find(FindPhysical(facts_.adapters(), gpu)->gpu().vendor());
  return driver == drivers_.end() ? nullptr : driver->second.get();
}

Sighting Machine::Look(const std::set<std::string>& gpus) {
  Sighting sighting;
  for (const auto& [platform, driver] : drivers_) sighting.holders.merge(driver->ReadHolders(gpus));
  std::set<uint32_t> pids;
  for (const Holder& holder : sighting.holders) pids.insert(holder.pid);
  if (!drivers_.empty()) {
    sighting.processes =
        host_namespace_ ? ReadProcesses(root_, pids) : ReadContainerProcesses(root_, pids);
  }
  sighting.time = absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
  return sighting;
}

}  // namespace hipvet::host
