#ifndef HIPVET_SERVER_DAEMON_JOB_RUNNER_H_
#define HIPVET_SERVER_DAEMON_JOB_RUNNER_H_

#include "hipvet/v1/job.pb.h"
#include "server/daemon/job/control.h"
#include "server/daemon/job/recorder.h"
#include "server/daemon/job/survey.h"

namespace hipvet::daemon {

// Takes the job's GPUs, runs its attempts on them, and lets them go. The caller ends its record.
void RunJob(const Machine& machine, const v1::JobSpec& spec, const v1::Plan& plan, Control& control,
            Recorder& recorder);

// The limit for the whole job.
absl::Duration JobTimeout(const Settings& settings, const v1::JobSpec& spec, const v1::Plan& plan);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_RUNNER_H_
