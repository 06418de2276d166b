// The jobs of a selftest, and what they prove.

#ifndef HIPVET_CLIENT_CLI_TRIAL_H_
#define HIPVET_CLIENT_CLI_TRIAL_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hipvet/v1/store.pb.h"

namespace hipvet {

struct LocalJob {
  v1::RunPlan plan;
  v1::HostRecord record;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  bool fault_fired = false;
  double seconds = 0;
};

// Runs one job on a private daemon, and keeps nothing of it.
absl::StatusOr<LocalJob> RunLocalJob(const std::filesystem::path& state_dir,
                                     const std::vector<std::string>& daemon_flags,
                                     const v1::JobSpec& spec);

// The trial of a fault that cannot show on the control's host or in `suite`, if it is one.
std::optional<v1::Selftest::Trial> LeaveOut(const v1::Fault& fault, const LocalJob& control,
                                            v1::Suite suite);

v1::Selftest::Trial JudgeTrial(const v1::Fault& fault, const LocalJob& job,
                               const LocalJob& control);

// Why a job is not conformant, in one line.
std::string WhyNotConformant(const LocalJob& job);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_TRIAL_H_
