#include "client/analysis/expectations.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "client/analysis/facts.h"
#include "client/analysis/finding.h"

namespace hipvet {
namespace {

v1::Finding Missed(std::string_view what, std::string_view message, bool known) {
  return MakeFinding(absl::StrCat(kExpectationKind, what), message,
                     known ? v1::VERDICT_NONCONFORMANT : v1::VERDICT_INCONCLUSIVE);
}

void CheckVersion(std::string_view what, std::string_view wanted, std::string_view loaded,
                  std::string_view gpu, std::vector<v1::Finding>& findings) {
  if (wanted.empty() || VersionMatches(loaded, wanted)) return;
  const std::string_view found = loaded.empty() ? "unknown" : loaded;
  findings.push_back(Missed(
      what, absl::StrCat("expected ", what, " ", wanted, ", but it is ", found), !loaded.empty()));
  findings.back().set_gpu(gpu);
}

// Partitions count as the one GPU that they are, or they could stand in for a GPU that is lost.
size_t GpusInRuntime(const v1::Host& host) {
  std::set<std::string> gpus;
  for (const v1::Device& device : host.runtime().devices()) {
    const v1::Gpu* gpu = PhysicalGpu(host, device);
    if (gpu != nullptr) {
      gpus.emplace(gpu->pci_address());
    } else if (device.pci_address().empty()) {
      gpus.insert(absl::StrCat(device.ordinal()));
    } else {
      gpus.emplace(PciSlot(device.pci_address()));
    }
  }
  return gpus.size();
}

void CheckGpus(size_t wanted, const v1::Host& host, std::vector<v1::Finding>& findings) {
  const std::string expected = absl::StrCat("expected ", wanted, wanted == 1 ? " GPU" : " GPUs");
  const size_t shown = GpusInRuntime(host);
  if (shown == 0 && host.gpus().empty() && host.kernel().empty()) {
    // Every host has a kernel, so this one's facts could not be read.
    findings.push_back(Missed("gpus", expected + ", but their number is unknown", false));
  } else if (shown == 0) {
    findings.push_back(Missed(
        "gpus",
        absl::StrCat(expected, ", but the runtime shows none and the bus has ", host.gpus_size()),
        std::cmp_less(host.gpus_size(), wanted)));
  } else if (shown != wanted) {
    findings.push_back(
        Missed("gpus", absl::StrCat(expected, ", but the runtime shows ", shown), true));
  }
}

}  // namespace

std::vector<v1::Finding> CheckExpectations(const v1::Expectations& expectations,
                                           const v1::Host& host) {
  std::vector<v1::Finding> findings;
  if (expectations.has_gpus()) CheckGpus(expectations.gpus(), host, findings);
  CheckVersion("driver", expectations.driver(), host.driver(), "", findings);
  CheckVersion("runtime", expectations.runtime(), host.runtime().version(), "", findings);
  CheckVersion("kernel", expectations.kernel(), host.kernel(), "", findings);
  if (host.gpus().empty()) CheckVersion("firmware", expectations.firmware(), "", "", findings);
  for (const v1::Gpu& gpu : host.gpus()) {
    CheckVersion("firmware", expectations.firmware(), gpu.firmware(), gpu.pci_address(), findings);
  }
  return findings;
}

}  // namespace hipvet
