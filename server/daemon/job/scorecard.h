#ifndef HIPVET_SERVER_DAEMON_JOB_SCORECARD_H_
#define HIPVET_SERVER_DAEMON_JOB_SCORECARD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "hipvet/v1/result.pb.h"

namespace hipvet::daemon {

// Counts the workers that a GPU, or the whole-host cases, have cost a job, so that a runtime that
// hangs in every case does not take a deadline for each.
class Losses {
 public:
  void Add(std::string_view case_name, v1::Outcome outcome);

  // Why no more cases of this one's scenario are run, if so.
  std::optional<std::string> GivenUpOn(std::string_view case_name) const;
  // Why no more cases are run at all, if so.
  std::optional<std::string> GivenUp() const;

 private:
  struct Count {
    int timeouts = 0;
    int workers = 0;
  };
  Count total_;
  std::map<std::string, Count, std::less<>> by_scenario_;
};

// How the workers that served a GPU in one attempt started and ended: the worst of each.
struct Scorecard {
  std::optional<v1::Result> start;
  std::optional<v1::Result> exit;

  bool start_failed() const { return start && start->outcome() != v1::OUTCOME_PASS; }
};

void KeepWorst(v1::Result result, std::optional<v1::Result>& worst);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_SCORECARD_H_
