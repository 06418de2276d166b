#ifndef HIPVET_CLIENT_REPORT_JSON_READER_H_
#define HIPVET_CLIENT_REPORT_JSON_READER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/analysis/run_source.h"

namespace hipvet {

// The run that a JSON report was written from.
absl::StatusOr<std::unique_ptr<RunSource>> OpenJsonReport(const std::string& path);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_JSON_READER_H_
