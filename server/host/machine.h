#ifndef HIPVET_SERVER_HOST_MACHINE_H_
#define HIPVET_SERVER_HOST_MACHINE_H_

#include <map>
#include <memory>
#include <set>
#include <string>

#include "hipvet/v1/probe.pb.h"
#include "server/host/driver.h"
#include "server/host/kernel_log.h"
#include "server/host/workload_filter.h"

namespace hipvet::host {

// Answers the probe's commands, for the machine whose /sys, /proc and /dev are under `root`.
class Machine {
 public:
  Machine(const Path& root, const std::string& nvml, const v1::ProbeCommand::Start& start);

  const v1::HostFacts& facts() const { return facts_; }

  v1::GpuUsers UsersBeforeCases(const v1::ProbeCommand::Gpus& gpus);
  v1::GpuUsers UsersDuringCases(const v1::ProbeCommand::Gpus& gpus);
  v1::Aftermath ReadAftermath();

 private:
  // The addresses that were asked for, each with its adapter's.
  using Asked = std::map<std::string, std::string>;

  void ReadGpus(const std::string& nvml, v1::Platform vendor);
  Asked Resolve(const v1::ProbeCommand::Gpus& gpus) const;
  Sighting Look(const std::set<std::string>& gpus);
  // The one that serves the adapter, or null for the simulator.
  Driver* DriverOf(const std::string& gpu) const;
  bool GainedHiddenUser(const std::string& gpu, const Sighting& sighting);

  const Path root_;
  const bool host_namespace_;
  KernelLog kernel_log_;
  WorkloadFilter filter_;
  v1::HostFacts facts_;
  std::map<v1::Platform, std::unique_ptr<Driver>> drivers_;
  std::set<Holder> users_before_cases_;
  // For each GPU, how many looks in a row have found memory that nobody accounts for.
  std::map<std::string, int> suspicious_looks_;
};

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_MACHINE_H_
