// Judges what hipvet-probe and a worker saw. Nothing here does I/O or loads a vendor's library.

#ifndef HIPVET_SERVER_HOST_ASSESSMENT_H_
#define HIPVET_SERVER_HOST_ASSESSMENT_H_

#include <cstdint>
#include <vector>

#include "hipvet/v1/host.pb.h"
#include "hipvet/v1/probe.pb.h"
#include "hipvet/v1/result.pb.h"
#include "hipvet/v1/runtime.pb.h"

namespace hipvet::host {

struct Assessment {
  v1::Host host;
  std::vector<v1::Finding> findings;
};

// A host whose runtime started. `expected_gpus` counts physical GPUs, and is 0 if nobody said.
// `facts` may be empty, if the probe did not answer; that and simulation are the caller's to
// report.
Assessment Assess(const v1::HostFacts& facts, const v1::Runtime& runtime, uint32_t expected_gpus);

// A host whose runtime did not start. The first finding says why and what to do, in one line.
Assessment Assess(const v1::HostFacts& facts, const v1::StartFailure& failure,
                  uint32_t expected_gpus);

// The same host after a job: its GPUs with their new error counts, and what those come to.
Assessment AssessAftermath(const v1::Host& before, const v1::Aftermath& aftermath);

// Puts an answer to `list_users` into the host's GPUs.
void AddUsers(const v1::GpuUsers& users, v1::Host& host);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_ASSESSMENT_H_
