#ifndef HIPVET_CLIENT_CLI_TEXT_H_
#define HIPVET_CLIENT_CLI_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "hipvet/v1/host.pb.h"

namespace hipvet {

// Such as "8 x MI300X".
std::string DescribeGpus(const v1::Host& host);

// Such as "HIP 6.3.42134", or "simulated 7.1.0 with the fault wrong_data".
std::string DescribeRuntime(const v1::Host& host);

// Such as "2027-01-02 14:53:07".
std::string LocalTime(int64_t unix_seconds);

// Lines with their columns aligned. Cells may be others' text, and an empty one shows as "-".
std::string Table(std::vector<std::vector<std::string>> rows);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_TEXT_H_
