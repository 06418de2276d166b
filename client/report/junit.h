#ifndef HIPVET_CLIENT_REPORT_JUNIT_H_
#define HIPVET_CLIENT_REPORT_JUNIT_H_

#include <string>

#include "hipvet/v1/report.pb.h"

namespace hipvet {

// One test case for each host, and one for the run. It has a failure exactly when the exit code is
// 1, and neither a failure nor an error exactly when it is 0.
std::string JunitReport(const v1::Report& report);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_JUNIT_H_
