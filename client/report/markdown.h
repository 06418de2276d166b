#ifndef HIPVET_CLIENT_REPORT_MARKDOWN_H_
#define HIPVET_CLIENT_REPORT_MARKDOWN_H_

#include <string>

#include "hipvet/v1/report.pb.h"

namespace hipvet {

// For a CI job's summary or a merge request's comment.
std::string MarkdownReport(const v1::Report& report);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_MARKDOWN_H_
