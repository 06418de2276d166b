#include "server/daemon/job/describer.h"

#include <algorithm>

#include "server/daemon/job/ledger.h"
#include "server/host/pci_address.h"

namespace hipvet::daemon {

void Describer::Look() {
  Control control(absl::InfiniteDuration());
  {
    const std::lock_guard lock(mutex_);
    if (shutting_down_) control.Stop({});
    current_ = &control;
  }
  Control::Listener listener(control);
  Survey survey = TakeSurvey(machine_, listener);
  survey.worker.reset();
  // In a container the probe cannot tell a running job's workers from a workload.
  std::vector<std::string> addresses;
  for (const v1::Gpu& gpu : survey.host.gpus()) {
    const auto at_work = [&](const v1::Device& device) {
      return host::FindPhysical(survey.host.gpus(), device.pci_address()) == &gpu &&
             machine_.quarantine.Occupied(device.pci_address());
    };
    if (!machine_.quarantine.Occupied(gpu.pci_address()) &&
        std::ranges::none_of(survey.host.runtime().devices(), at_work)) {
      addresses.push_back(gpu.pci_address());
    }
  }
  survey.ListUsers(machine_, listener, addresses);

  const std::lock_guard lock(mutex_);
  latest_.reset();
  if (!control.stopped()) {
    *latest_.emplace().mutable_host() = std::move(survey.host);
    latest_->mutable_findings()->Add(survey.findings.begin(), survey.findings.end());
  }
  current_ = nullptr;
  looking_ = false;
  ++looks_;
  looked_.notify_all();
}

v1::DescribeHostResponse Describer::Describe(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (!std::exchange(looking_, true)) thread_ = std::jthread([this] { Look(); });
  v1::DescribeHostResponse response;
  if (looked_.wait_until(lock, deadline, [&, before = looks_] { return looks_ > before; }) &&
      latest_) {
    response = *latest_;
  } else {
    *response.add_findings() =
        MakeFinding("survey_pending", v1::VERDICT_INCONCLUSIVE,
                    "the runtime or the driver has not answered yet; it may be slow, or wedged");
    for (v1::Finding& finding : QuarantineFindings(machine_.quarantine)) {
      *response.add_findings() = std::move(finding);
    }
  }
  // Whether a job allows that is for the job to say.
  if (const auto finding = SimulationFinding(machine_.settings, /*allowed=*/true)) {
    *response.add_findings() = *finding;
  }
  return response;
}

void Describer::Shutdown() {
  const std::lock_guard lock(mutex_);
  shutting_down_ = true;
  if (current_ != nullptr) current_->Stop({});
}

}  // namespace hipvet::daemon
