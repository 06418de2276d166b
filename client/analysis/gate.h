#ifndef HIPVET_CLIENT_ANALYSIS_GATE_H_
#define HIPVET_CLIENT_ANALYSIS_GATE_H_

#include <optional>
#include <vector>

#include "hipvet/v1/report.pb.h"

namespace hipvet {

inline constexpr int kExitConformant = 0;
inline constexpr int kExitNonconformant = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitInconclusive = 3;

int ExitCodeOf(v1::Verdict verdict);

// What sets the exit code. By default every host must conform, and none may have regressed.
struct Gate {
  // Trouble that a host already had in the baseline does not count. `hipvet diff` judges so.
  bool regressions_only = false;
  // While this share of the hosts conforms, only regressions count against the rest.
  std::optional<double> min_conformant_percent;
  std::optional<double> max_slowdown_percent;
};

// How a host stands against the baseline.
struct Standing {
  bool regressed = false;  // Or lost a capability or a GPU.
  bool too_slow = false;
  bool newly_failing = false;  // In a way on which the baseline is silent.
  bool newly_unjudged = false;
};

// Sets the exit codes of `report` and its hosts. `standings` has an entry for each host.
void ApplyGate(const Gate& gate, const std::vector<Standing>& standings, v1::Report& report);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_GATE_H_
