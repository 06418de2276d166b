#ifndef HIPVET_CLIENT_ANALYSIS_FACTS_H_
#define HIPVET_CLIENT_ANALYSIS_FACTS_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "hipvet/v1/host.pb.h"
#include "hipvet/v1/report.pb.h"

namespace hipvet {

// What a rollout may change on a host.
enum Fact { kDriver, kRuntime, kFirmware, kKernel, kModel, kIommu, kPartition, kPlatform, kFault };

inline constexpr std::array<std::string_view, 9> kFactNames = {
    "driver", "runtime", "firmware", "kernel", "model", "iommu", "partition", "platform", "fault"};

// Indexed by Fact. Empty where unknown. Where GPUs differ, their values are joined by " + ".
using Facts = std::array<std::string, kFactNames.size()>;

Facts FactsOf(const v1::Host& host);

// The facts that differ, with "unknown" for one that a side lacks. They list no hosts.
std::vector<v1::FactChange> ChangedFacts(const Facts& before, const Facts& after);

// Whether `version` is `wanted`, or continues it with further components: 6.8.5 is a 6.8, and 6.80
// is not.
bool VersionMatches(std::string_view version, std::string_view wanted);

// The physical GPU that `device` is, or is a partition of. Null if the host does not list it.
const v1::Gpu* PhysicalGpu(const v1::Host& host, const v1::Device& device);

// A PCI address without its function, which is what the partitions of one GPU have in common.
std::string_view PciSlot(std::string_view address);

// Whether `text` is the device's ordinal, PCI address (perhaps without the domain) or UUID.
bool NamesDevice(std::string_view text, const v1::Device& device);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_FACTS_H_
