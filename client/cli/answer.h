#ifndef HIPVET_CLIENT_CLI_ANSWER_H_
#define HIPVET_CLIENT_CLI_ANSWER_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/analysis/analysis.h"
#include "client/cli/options.h"
#include "client/report/terminal.h"

namespace hipvet {

// Judges a run, prints the summary and writes the reports.
class Answer {
 public:
  // Finds whatever is wrong with the options now, rather than after the run. A label never makes
  // run `run_id` its own baseline.
  static absl::StatusOr<Answer> Prepare(const Options& options, std::string_view run_id);

  const std::vector<Waiver>& waivers() const { return analysis_.waivers; }

  using Text = std::string (*)(const v1::Report&, const TerminalStyle&);
  absl::StatusOr<v1::Report> Give(RunSource& run, Text text = SummaryText) const;

 private:
  explicit Answer(const Options& options) : options_(&options) {}

  const Options* options_;
  std::unique_ptr<RunSource> baseline_;
  AnalysisOptions analysis_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_ANSWER_H_
