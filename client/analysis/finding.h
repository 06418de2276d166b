#ifndef HIPVET_CLIENT_ANALYSIS_FINDING_H_
#define HIPVET_CLIENT_ANALYSIS_FINDING_H_

#include <string_view>

#include "hipvet/v1/result.pb.h"

namespace hipvet {

inline v1::Finding MakeFinding(std::string_view kind, std::string_view message,
                               v1::Verdict verdict = v1::VERDICT_INCONCLUSIVE) {
  v1::Finding finding;
  finding.set_kind(kind);
  finding.set_message(message);
  finding.set_verdict(verdict);
  return finding;
}

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_FINDING_H_
