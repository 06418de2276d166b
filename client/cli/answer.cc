#include "client/cli/answer.h"

#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/setup.h"
#include "client/store/store.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

absl::StatusOr<int> AnswerAgain(const Options& options, Answer::Text text) {
  ASSIGN_OR_RETURN(const Store store, StoreOf(options));
  ASSIGN_OR_RETURN(const std::unique_ptr<RunSource> run, store.Read(options.run));
  ASSIGN_OR_RETURN(const Answer answer, Answer::Prepare(options, run->run().id()));
  ASSIGN_OR_RETURN(const v1::Report report, answer.Give(*run, text));
  return report.exit_code();
}

}  // namespace

absl::StatusOr<Answer> Answer::Prepare(const Options& options, std::string_view run_id) {
  Answer answer(options);
  RETURN_IF_ERROR(CheckReportPaths(options.reports));
  if (!options.waivers.empty()) {
    ASSIGN_OR_RETURN(answer.analysis_.waivers, LoadWaivers(options.waivers));
  }
  if (!options.baseline.empty()) {
    ASSIGN_OR_RETURN(const Store store, StoreOf(options));
    ASSIGN_OR_RETURN(answer.baseline_, store.Read(options.baseline, run_id));
    // As when a CI step is retried after it has replaced its baseline. Nothing could regress.
    if (answer.baseline_->run().id() == run_id) {
      return absl::InvalidArgumentError(
          absl::StrCat("the baseline '", options.baseline, "' is run ", run_id, " itself"));
    }
  }
  answer.analysis_.baseline = answer.baseline_.get();
  answer.analysis_.gate = options.gate;
  RETURN_IF_ERROR(CheckOptions(answer.analysis_));
  return answer;
}

absl::StatusOr<v1::Report> Answer::Give(RunSource& run, Text text) const {
  ASSIGN_OR_RETURN(v1::Report report, Analyze(run, analysis_));
  const bool aside = options_->reports.UsesStandardOutput();
  const TerminalStyle style{.color = WantsColor(aside ? STDERR_FILENO : STDOUT_FILENO),
                            .verbose = options_->verbose};
  (aside ? std::cerr : std::cout) << text(report, style) << std::flush;
  RETURN_IF_ERROR(WriteReports(report, run, options_->reports));
  return report;
}

absl::StatusOr<int> ReportCommand(const Options& options) {
  return AnswerAgain(options, SummaryText);
}

absl::StatusOr<int> DiffCommand(const Options& options) {
  Options gated = options;
  gated.gate.regressions_only = true;
  return AnswerAgain(gated, DiffText);
}

}  // namespace hipvet
