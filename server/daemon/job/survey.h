#ifndef HIPVET_SERVER_DAEMON_JOB_SURVEY_H_
#define HIPVET_SERVER_DAEMON_JOB_SURVEY_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hipvet/v1/job.pb.h"
#include "hipvet/v1/probe.pb.h"
#include "server/daemon/job/control.h"
#include "server/daemon/process/child.h"
#include "server/daemon/process/quarantine.h"
#include "server/daemon/settings.h"

namespace hipvet::daemon {

// What every job and every look at the host shares.
struct Machine {
  const Settings& settings;
  Quarantine& quarantine;

  // For a worker to load its runtime, and for the probe to answer.
  absl::Duration StartUpLimit() const { return settings.Scaled(absl::Seconds(60)); }
};

// A new worker that has been told to load the runtime.
struct Launch {
  std::unique_ptr<Child> worker;  // Null unless the runtime started.
  v1::Runtime runtime;
  v1::StartFailure failure;
  v1::Outcome outcome = v1::OUTCOME_PASS;  // What the failure makes of `worker/start`.
  bool fault_fired = false;
};
Launch LaunchWorker(const Machine& machine, Control::Listener& listener);

// The outcome for a worker that gave `event` instead of its answer, within `limit`.
v1::Result Blame(Child& worker, Child::Event event, absl::Duration limit);

// A fresh look at the host, by a worker and a probe that can go on to serve a job.
struct Survey {
  std::unique_ptr<Child> worker;  // Null unless the runtime started.
  std::unique_ptr<Child> probe;   // Null once it has failed.
  v1::Host host;
  std::vector<v1::Finding> findings;
  // For `worker/start`, if the worker died or hung while loading and the host is to blame.
  std::optional<v1::Result> aborted_start;
  bool fault_fired = false;

  // Asks the probe who else uses these GPUs, and notes that in `host`. Nothing if it fails.
  std::optional<v1::GpuUsers> ListUsers(const Machine& machine, Control::Listener& listener,
                                        const std::vector<std::string>& pci_addresses);
};
Survey TakeSurvey(const Machine& machine, Control::Listener& listener);

v1::Finding ProbeFailure(Child& probe, Child::Event event);
// One for each place where a worker is stuck.
std::vector<v1::Finding> QuarantineFindings(Quarantine& quarantine);
// Nothing for a real runtime with no fault injected.
std::optional<v1::Finding> SimulationFinding(const Settings& settings, bool allowed);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_SURVEY_H_
