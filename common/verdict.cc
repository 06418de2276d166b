#include "common/verdict.h"

#include <algorithm>

namespace hipvet {

std::string_view Name(v1::Outcome outcome) {
  switch (outcome) {
    case v1::OUTCOME_PASS:
      return "pass";
    case v1::OUTCOME_UNSUPPORTED:
      return "unsupported";
    case v1::OUTCOME_FAIL:
      return "fail";
    case v1::OUTCOME_CRASH:
      return "crash";
    case v1::OUTCOME_TIMEOUT:
      return "timeout";
    case v1::OUTCOME_NOT_RUN:
      return "not run";
    default:
      return "error";
  }
}

std::string_view Name(v1::Verdict verdict) {
  switch (verdict) {
    case v1::VERDICT_CONFORMANT:
      return "conformant";
    case v1::VERDICT_NONCONFORMANT:
      return "nonconformant";
    default:
      return "inconclusive";
  }
}

v1::Verdict VerdictOf(v1::Outcome outcome) {
  switch (outcome) {
    case v1::OUTCOME_PASS:
    case v1::OUTCOME_UNSUPPORTED:
      return v1::VERDICT_CONFORMANT;
    case v1::OUTCOME_FAIL:
    case v1::OUTCOME_CRASH:
    case v1::OUTCOME_TIMEOUT:
      return v1::VERDICT_NONCONFORMANT;
    default:
      return v1::VERDICT_INCONCLUSIVE;
  }
}

void Count(v1::Outcome outcome, uint64_t cases, v1::Counts& counts) {
  switch (outcome) {
    case v1::OUTCOME_PASS:
      return counts.set_pass(counts.pass() + cases);
    case v1::OUTCOME_UNSUPPORTED:
      return counts.set_unsupported(counts.unsupported() + cases);
    case v1::OUTCOME_FAIL:
      return counts.set_fail(counts.fail() + cases);
    case v1::OUTCOME_CRASH:
      return counts.set_crash(counts.crash() + cases);
    case v1::OUTCOME_TIMEOUT:
      return counts.set_timeout(counts.timeout() + cases);
    case v1::OUTCOME_NOT_RUN:
      return counts.set_not_run(counts.not_run() + cases);
    default:
      return counts.set_error(counts.error() + cases);
  }
}

uint64_t Total(const v1::Counts& counts) {
  return counts.pass() + counts.unsupported() + counts.fail() + counts.crash() + counts.timeout() +
         counts.error() + counts.not_run();
}

void Tally::Add(const v1::Plan& plan, const v1::Result& result) {
  for (const uint32_t index : result.cases()) {
    const bool planned = std::cmp_less(index, plan.cases_size());
    const v1::Outcome outcome = planned ? result.outcome() : v1::OUTCOME_ERROR;
    Count(outcome, 1, counts_);
    worst_ = std::max(worst_, VerdictOf(outcome));
    passed_anything_ = passed_anything_ || (outcome == v1::OUTCOME_PASS &&
                                            plan.cases(index).scope() != v1::SCOPE_WORKER);
  }
}

void Tally::Add(const v1::Finding& finding) {
  const bool known =
      finding.verdict() == v1::VERDICT_CONFORMANT || finding.verdict() == v1::VERDICT_NONCONFORMANT;
  worst_ = std::max(worst_, known ? finding.verdict() : v1::VERDICT_INCONCLUSIVE);
}

v1::Verdict Tally::verdict() const {
  return passed_anything_ ? worst_ : std::max(worst_, v1::VERDICT_INCONCLUSIVE);
}

}  // namespace hipvet
