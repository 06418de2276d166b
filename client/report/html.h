#ifndef HIPVET_CLIENT_REPORT_HTML_H_
#define HIPVET_CLIENT_REPORT_HTML_H_

#include <string>

#include "hipvet/v1/report.pb.h"

namespace hipvet {

// One page that needs no other file. Only its filter needs scripts.
std::string HtmlReport(const v1::Report& report);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_HTML_H_
