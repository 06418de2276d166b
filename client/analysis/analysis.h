#ifndef HIPVET_CLIENT_ANALYSIS_ANALYSIS_H_
#define HIPVET_CLIENT_ANALYSIS_ANALYSIS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "client/analysis/gate.h"        // IWYU pragma: export
#include "client/analysis/run_source.h"  // IWYU pragma: export
#include "client/analysis/waivers.h"     // IWYU pragma: export
#include "hipvet/v1/report.pb.h"

namespace hipvet {

inline constexpr uint32_t kReportFormatVersion = 1;

struct AnalysisOptions {
  RunSource* baseline = nullptr;
  std::vector<Waiver> waivers;
  Gate gate;
};

// Refuses options that contradict each other. Worth calling before a run, as Analyze does after.
absl::Status CheckOptions(const AnalysisOptions& options);

// All that there is to say of a run, its exit code included, in one pass over its hosts.
absl::StatusOr<v1::Report> Analyze(RunSource& run, const AnalysisOptions& options = {});

// The verdict that Analyze gives this host. `plan` is null if the host never named one.
v1::Verdict JudgeHost(const v1::Run& run, const v1::RunPlan* plan, const v1::HostRecord& record,
                      const std::vector<Waiver>& waivers = {});

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_ANALYSIS_H_
