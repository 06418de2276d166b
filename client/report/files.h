#ifndef HIPVET_CLIENT_REPORT_FILES_H_
#define HIPVET_CLIENT_REPORT_FILES_H_

#include <string>

#include "absl/status/status.h"
#include "client/analysis/run_source.h"
#include "hipvet/v1/report.pb.h"

namespace hipvet {

// Where reports go. An empty path asks for none, and "-" is standard output.
struct ReportPaths {
  std::string json;
  std::string junit;
  std::string html;
  std::string markdown;

  // If so, the summary belongs on standard error.
  bool UsesStandardOutput() const {
    return json == "-" || junit == "-" || html == "-" || markdown == "-";
  }
};

// Finds, before a run, what would stop its reports from being written. It changes no file.
absl::Status CheckReportPaths(const ReportPaths& paths);

// Writes each file whole or not at all. One that fails does not stop the others.
absl::Status WriteReports(const v1::Report& report, RunSource& run, const ReportPaths& paths);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_FILES_H_
