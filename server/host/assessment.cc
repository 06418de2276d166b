#include "server/host/assessment.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "absl/strings/str_format.h"
#include "server/host/census.h"
#include "server/host/diagnosis.h"
#include "server/host/pci_address.h"

namespace hipvet::host {
namespace {

using Findings = std::vector<v1::Finding>;

void Note(std::string_view kind, const v1::Gpu& gpu, std::string_view what, Findings& findings) {
  findings.push_back(MakeFinding(kind, v1::VERDICT_CONFORMANT,
                                 absl::StrFormat("GPU %s %s", gpu.pci_address(), what),
                                 gpu.pci_address()));
}

void NoteErrors(const v1::Gpu& gpu, Findings& findings) {
  if (const uint64_t errors = gpu.errors().uncorrectable(); errors > 0) {
    Note("old_errors", gpu, absl::StrFormat("has uncorrectable errors from before: %d", errors),
         findings);
  }
  if (gpu.errors().pending_bad_pages() > 0) {
    Note("bad_pages", gpu, "has bad memory that waits to be retired; reset it when it is idle",
         findings);
  }
}

// The number of fabric links that most GPUs like this one have. Some boards are wired unevenly, so
// it takes a majority.
uint32_t UsualLinks(const v1::Gpu& gpu, const v1::Host& host) {
  std::map<uint32_t, int> votes;
  int alike = 0;
  for (const v1::Gpu& other : host.gpus()) {
    if (other.model() != gpu.model() || !other.has_fabric_links()) continue;
    ++votes[other.fabric_links()];
    ++alike;
  }
  for (const auto& [links, count] : votes) {
    if (2 * count > alike) return links;
  }
  return 0;
}

// A link's speed drops whenever the GPU idles, so only its width is judged.
void NoteLinks(const v1::Gpu& gpu, const v1::Adapter& adapter, const v1::Host& host,
               Findings& findings) {
  uint32_t possible = gpu.pcie().max_width();
  if (adapter.slot_width() > 0) possible = std::min(possible, adapter.slot_width());
  if (gpu.pcie().width() > 0 && gpu.pcie().width() < possible) {
    Note("link_narrowed", gpu,
         absl::StrFormat("has a PCIe link of x%d where x%d is possible", gpu.pcie().width(),
                         possible),
         findings);
  }
  if (!gpu.has_fabric_links()) return;
  // A card without bridges, or alone in a virtual machine, has all its links down.
  const uint32_t up = gpu.fabric_links();
  const uint32_t usual =
      std::max(UsualLinks(gpu, host), up > 0 ? up + adapter.fabric_links_down() : 0);
  if (up < usual) {
    Note("link_missing", gpu,
         absl::StrFormat("has %d of %d %s links up", up, usual,
                         gpu.vendor() == v1::PLATFORM_AMD ? "xGMI" : "NVLink"),
         findings);
  }
}

// The runtime's words fill what the driver left out, and whole GPUs that a sandbox's bus lacks.
void AddDevice(const v1::Device& device, v1::Platform platform, v1::Host& host) {
  v1::Gpu* gpu = FindPhysical(*host.mutable_gpus(), device.pci_address());
  if (gpu == nullptr || device.pci_address().empty()) {
    gpu = host.add_gpus();
    gpu->set_pci_address(device.pci_address());
    gpu->set_vendor(platform);
  }
  if (gpu->uuid().empty()) gpu->set_uuid(device.uuid());
  if (gpu->model().empty()) gpu->set_model(device.model());
  if (gpu->architecture().empty()) gpu->set_architecture(device.architecture());
}

Assessment Describe(const v1::HostFacts& facts, v1::Platform vendor, const v1::Runtime& runtime) {
  Assessment assessment{.host = facts.host()};
  v1::Host& host = assessment.host;
  for (const v1::DriverFacts& driver : facts.drivers()) {
    if (driver.vendor() == vendor) host.set_driver(driver.version());
  }
  std::set<const v1::Adapter*> shown;
  for (const v1::Device& device : runtime.devices()) {
    shown.insert(FindPhysical(facts.adapters(), device.pci_address()));
  }
  // If the runtime's addresses are not the bus's, listing both would count each GPU twice.
  const bool other_addresses = shown == std::set<const v1::Adapter*>{nullptr};
  for (const v1::Adapter& adapter : facts.adapters()) {
    if (shown.contains(&adapter) ||
        (!other_addresses && adapter.gpu().vendor() == vendor && IsExpected(adapter))) {
      *host.add_gpus() = adapter.gpu();
    }
  }
  for (const v1::Device& device : runtime.devices()) AddDevice(device, vendor, host);
  for (const v1::Gpu& gpu : host.gpus()) {
    if (const v1::Adapter* adapter = FindPhysical(facts.adapters(), gpu.pci_address())) {
      NoteErrors(gpu, assessment.findings);
      NoteLinks(gpu, *adapter, host, assessment.findings);
    }
  }
  return assessment;
}

void CheckCount(const v1::HostFacts& facts, uint32_t expected, Assessment& assessment) {
  const uint32_t found = assessment.host.gpus_size();
  if (expected == 0) return;
  const auto add = [&](v1::Verdict verdict, std::string_view what) {
    assessment.findings.push_back(
        MakeFinding("gpu_count", verdict,
                    absl::StrFormat("this host should have %d GPUs, %s", expected, what)));
  };
  const auto hidden = std::ranges::count(assessment.findings, "gpu_hidden", &v1::Finding::kind);
  if (found != expected) {
    // Without a bus to read, the others may only be out of sight.
    const bool certain = facts.pci_devices() > 0 || found > expected ||
                         assessment.host.runtime().platform() == v1::PLATFORM_SIMULATED;
    add(certain ? v1::VERDICT_NONCONFORMANT : v1::VERDICT_INCONCLUSIVE,
        absl::StrFormat("but shows %d", found));
  } else if (hidden > 0) {
    add(v1::VERDICT_INCONCLUSIVE, absl::StrFormat("and %d are hidden from hipvet", hidden));
  }
}

}  // namespace

Assessment Assess(const v1::HostFacts& facts, const v1::Runtime& runtime, uint32_t expected_gpus) {
  Assessment assessment = Describe(facts, runtime.platform(), runtime);
  *assessment.host.mutable_runtime() = runtime;
  const Findings absent = FindAbsentGpus(facts, runtime);
  assessment.findings.insert(assessment.findings.begin(), absent.begin(), absent.end());
  CheckCount(facts, expected_gpus, assessment);
  return assessment;
}

Assessment Assess(const v1::HostFacts& facts, const v1::StartFailure& failure,
                  uint32_t expected_gpus) {
  Assessment assessment = Describe(facts, HardwareVendor(facts, failure), {});
  assessment.findings.insert(assessment.findings.begin(), Diagnose(facts, failure));
  CheckCount(facts, expected_gpus, assessment);
  return assessment;
}

Assessment AssessAftermath(const v1::Host& before, const v1::Aftermath& aftermath) {
  Assessment assessment{.host = before};
  for (v1::Gpu& gpu : *assessment.host.mutable_gpus()) {
    const v1::ErrorCounters old = gpu.errors();
    gpu.clear_errors();
    const v1::Gpu* after = FindPhysical(aftermath.gpus(), gpu.pci_address());
    if (after != nullptr && after->has_errors()) *gpu.mutable_errors() = after->errors();
    const v1::ErrorCounters& now = gpu.errors();
    if (old.has_uncorrectable() && !now.has_uncorrectable()) {
      Note("errors_unknown", gpu, "no longer gives its error counts, as during a reset",
           assessment.findings);
    }
    if (old.has_uncorrectable() && now.uncorrectable() > old.uncorrectable()) {
      assessment.findings.push_back(MakeFinding(
          "new_errors", v1::VERDICT_NONCONFORMANT,
          absl::StrFormat("GPU %s had uncorrectable errors during the job: %d; take it out of use",
                          gpu.pci_address(), now.uncorrectable() - old.uncorrectable()),
          gpu.pci_address()));
    }
    if (old.has_correctable() && now.correctable() > old.correctable()) {
      Note("corrected_errors", gpu,
           absl::StrFormat("corrected errors during the job: %d",
                           now.correctable() - old.correctable()),
           assessment.findings);
    }
  }
  return assessment;
}

void AddUsers(const v1::GpuUsers& users, v1::Host& host) {
  for (v1::Gpu& gpu : *host.mutable_gpus()) gpu.clear_users();
  for (const v1::Gpu& used : users.gpus()) {
    if (v1::Gpu* gpu = FindPhysical(*host.mutable_gpus(), used.pci_address())) {
      *gpu->mutable_users() = used.users();
    }
  }
}

}  // namespace hipvet::host
