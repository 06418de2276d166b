#ifndef HIPVET_SERVER_DAEMON_JOB_RECOVERY_H_
#define HIPVET_SERVER_DAEMON_JOB_RECOVERY_H_

#include "absl/status/status.h"
#include "server/daemon/job/control.h"
#include "server/daemon/job/recorder.h"
#include "server/daemon/journal/journal.h"

namespace hipvet::daemon {

// Brings `recorder` up to date with a job that an earlier daemon left unfinished, records what may
// have been running and whether the host went down, and stops the job as interrupted.
absl::Status RecordInterruption(Journal& journal, const Journal::Unfinished& unfinished,
                                const v1::Plan& plan, Recorder& recorder, Control& control);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_RECOVERY_H_
