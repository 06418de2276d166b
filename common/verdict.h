#ifndef HIPVET_COMMON_VERDICT_H_
#define HIPVET_COMMON_VERDICT_H_

#include <cstdint>
#include <string_view>

#include "hipvet/v1/catalog.pb.h"
#include "hipvet/v1/result.pb.h"

namespace hipvet {

// As users read them: "not run", "nonconformant".
std::string_view Name(v1::Outcome outcome);
std::string_view Name(v1::Verdict verdict);

// The best that a host with this outcome can be.
v1::Verdict VerdictOf(v1::Outcome outcome);

void Count(v1::Outcome outcome, uint64_t cases, v1::Counts& counts);
uint64_t Total(const v1::Counts& counts);

// Adds a host's results and findings up to its verdict.
class Tally {
 public:
  // An index outside `plan` counts as an error.
  void Add(const v1::Plan& plan, const v1::Result& result);
  void Add(const v1::Finding& finding);

  // A worker that only starts and exits has shown nothing, so those passes do not count here.
  bool passed_anything() const { return passed_anything_; }
  const v1::Counts& counts() const { return counts_; }

  // The worst of what was added, and at best inconclusive until something has passed.
  v1::Verdict verdict() const;

 private:
  v1::Counts counts_;
  v1::Verdict worst_ = v1::VERDICT_CONFORMANT;
  bool passed_anything_ = false;
};

}  // namespace hipvet

#endif  // HIPVET_COMMON_VERDICT_H_
