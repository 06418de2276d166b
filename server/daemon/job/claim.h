#ifndef HIPVET_SERVER_DAEMON_JOB_CLAIM_H_
#define HIPVET_SERVER_DAEMON_JOB_CLAIM_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hipvet/v1/job.pb.h"
#include "hipvet/v1/probe.pb.h"
#include "server/daemon/job/control.h"
#include "server/daemon/job/recorder.h"
#include "server/daemon/job/survey.h"
#include "server/daemon/process/file_lock.h"

namespace hipvet::daemon {

// A GPU that a job asked for.
struct JobGpu {
  uint32_t ordinal = 0;
  std::string pci_address;
  std::shared_ptr<FileLock> lock;  // Null if the job may not use it.
};

// A job's GPUs, and the look at the host on which they were taken.
struct Claim {
  Survey survey;
  std::vector<JobGpu> gpus;
  // What keeps the job off a GPU, or makes it share one, by ordinal.
  std::map<uint32_t, v1::Finding> obstacles;
};

// Locks the GPUs that `spec` names, waiting for them if it says so. Nothing if the job is stopped.
std::optional<Claim> ClaimGpus(const Machine& machine, const v1::JobSpec& spec, Recorder& recorder,
                               Control::Listener& listener);

// What it means for a job that `users` has other processes on `gpu`, if it does. A conformant
// finding says that the GPU is shared, and any other that it is left alone.
std::optional<v1::Finding> JudgeUsers(const v1::JobSpec& spec, const v1::GpuUsers& users,
                                      const JobGpu& gpu);
// The same, where nobody can tell who uses it.
std::optional<v1::Finding> JudgeUnknownUsers(const v1::JobSpec& spec, const JobGpu& gpu);

// Tells the job's threads and its record of such a finding.
void Heed(const v1::Finding& obstacle, uint32_t gpu, Control& control, Recorder& recorder);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_CLAIM_H_
