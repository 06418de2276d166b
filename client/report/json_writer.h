#ifndef HIPVET_CLIENT_REPORT_JSON_WRITER_H_
#define HIPVET_CLIENT_REPORT_JSON_WRITER_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/analysis/run_source.h"
#include "hipvet/v1/report.pb.h"

namespace hipvet {

// Takes a file's content, piece by piece.
using Sink = absl::FunctionRef<absl::Status(std::string_view)>;

// `report`, with the plans and each host's record from `run`, a line for each group and host.
absl::Status WriteJsonReport(const v1::Report& report, RunSource& run, Sink sink);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_JSON_WRITER_H_
