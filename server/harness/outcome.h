// Carries an outcome and its evidence in an absl::Status, and back out.
#ifndef HIPVET_SERVER_HARNESS_OUTCOME_H_
#define HIPVET_SERVER_HARNESS_OUTCOME_H_

#include "hipvet/v1/result.pb.h"
#include "server/harness/checks.h"

namespace hipvet {

// With the site and this thread's context filled in.
v1::Evidence EvidenceAt(Site site);

absl::Status StatusOf(v1::Outcome outcome, std::string_view reason, const v1::Evidence& evidence);

// The outcome, reason and evidence. A status made any other way is an error: it is hipvet's own
// trouble, and says nothing of the runtime.
v1::Result ResultOf(const absl::Status& status);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_OUTCOME_H_
