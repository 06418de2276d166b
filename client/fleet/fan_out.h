#ifndef HIPVET_CLIENT_FLEET_FAN_OUT_H_
#define HIPVET_CLIENT_FLEET_FAN_OUT_H_

#include <atomic>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "client/analysis/waivers.h"
#include "client/fleet/connection.h"
#include "client/fleet/observer.h"
#include "client/store/run_file.h"

namespace hipvet {

struct FanOutOptions {
  Network network;
  // How long a host that is lost in mid-job has to come back.
  absl::Duration reconnect_timeout = absl::Seconds(30);
  // Stands for every address in the run.
  std::optional<InventoryHost> local_daemon;

  // Another client may have started jobs that the file does not show.
  bool taken_over = false;
  // Return once every job has been accepted.
  bool detach = false;
  // The verdict is to hold now, so hosts that were missed are tried again, and results from before
  // this call are stale if their host has changed since.
  bool renew = false;

  // They count towards the verdicts by which a run is staged.
  std::vector<Waiver> waivers;
  std::vector<Observer*> observers;
  // Set it to cancel the jobs. Set it again, a second or more later, to stop waiting for them.
  std::atomic<bool>* interrupt = nullptr;
};

// Takes a run on from wherever its file has it: starts the jobs, collects their events and ends the
// run. A bad host is data in the file. An error is the client's own, or a request that the hosts
// hold to be wrong: ALREADY_EXISTS if one has a job with this id and other arguments.
absl::Status FanOut(RunFile& file, const FanOutOptions& options);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_FAN_OUT_H_
