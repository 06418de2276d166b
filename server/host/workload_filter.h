#ifndef HIPVET_SERVER_HOST_WORKLOAD_FILTER_H_
#define HIPVET_SERVER_HOST_WORKLOAD_FILTER_H_

#include <cstdint>
#include <map>
#include <set>

#include "absl/time/time.h"
#include "server/host/driver.h"
#include "server/host/processes.h"

namespace hipvet::host {

// One look at some GPUs.
struct Sighting {
  std::set<Holder> holders;
  // Read after the holders.
  Processes processes;
  // On a monotonic clock.
  absl::Duration time;
};

// Tells other people's processes from hipvet's own among a GPU's holders.
//
// In the host's PID namespace it looks each one up. In a container a driver's numbers may mean
// nothing, so it counts: before a job's first batch every holder is a workload, and afterwards
// there is one if more have come than there are processes of ours to account for them. A process
// cannot account for a holder that came before it.
class WorkloadFilter {
 public:
  // How long a driver may go on listing a process of ours that has ended.
  static constexpr absl::Duration kLinger = absl::Seconds(10);
  // How long a container's count must be too high. Processes come and go between its two reads.
  static constexpr absl::Duration kConfirmation = absl::Milliseconds(300);

  explicit WorkloadFilter(bool host_namespace) : host_namespace_(host_namespace) {}

  // While no worker has cases on these GPUs.
  std::set<Holder> BeforeCases(const Sighting& sighting);

  // While some may have. It is called for each sighting, in order.
  std::set<Holder> DuringCases(const Sighting& sighting);

 private:
  struct Seen {
    absl::Duration first;
    absl::Duration last;
  };

  std::set<Holder> NotKnownAsOurs(const Sighting& sighting);
  std::set<Holder> SurplusBy(absl::Duration time, std::set<Holder> newcomers,
                             const Sighting& sighting) const;
  std::set<Holder> Surplus(const std::set<Holder>& newcomers, const Sighting& sighting);

  const bool host_namespace_;
  std::map<uint32_t, Seen> ours_;
  // Numbers that are known to be workloads'.
  std::set<uint32_t> workloads_;
  // When each holder that may be either was first seen.
  std::map<uint32_t, absl::Duration> arrivals_;
  absl::Duration surplus_since_ = absl::InfiniteDuration();
};

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_WORKLOAD_FILTER_H_
