#ifndef HIPVET_CLIENT_ANALYSIS_WAIVER_USES_H_
#define HIPVET_CLIENT_ANALYSIS_WAIVER_USES_H_

#include <cstdint>
#include <vector>

#include "client/analysis/host_pair.h"
#include "hipvet/v1/report.pb.h"

namespace hipvet {

// Finds which waivers were of use.
class WaiverUses {
 public:
  explicit WaiverUses(const CaseTable& cases);

  void Add(const HostPair& pair);
  void Finish(v1::Report& report) const;

 private:
  const CaseTable& cases_;
  std::vector<std::vector<int>> covered_;  // Each waiver's cases.
  std::vector<uint64_t> excused_;
  std::vector<bool> matched_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_WAIVER_USES_H_
