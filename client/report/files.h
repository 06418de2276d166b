#ifndef HIPVET_CLIENT_REPORT_FILES_H_
#define HIPVET_CLIENT_REPORT_FILES_H_

#include <string>
#include <string_view>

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
  std::string events;  // Checked with the rest, but written as the run goes on.

  // If so, the summary belongs on standard error.
  bool UsesStandardOutput() const;
};

// Whether `path` is standard output, a pipe or a device, which is added to and never replaced.
bool IsStream(const std::string& path);

// Finds, before a run, what would stop its reports from being written. It changes no file.
absl::Status CheckReportPaths(const ReportPaths& paths);

// Writes each file whole or not at all. One that fails does not stop the others.
absl::Status WriteReports(const v1::Report& report, RunSource& run, const ReportPaths& paths);

// Writes any other output as a report is written.
absl::Status WriteOutput(const std::string& path, std::string_view content);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_FILES_H_
