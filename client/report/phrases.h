#ifndef HIPVET_CLIENT_REPORT_PHRASES_H_
#define HIPVET_CLIENT_REPORT_PHRASES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hipvet/v1/report.pb.h"

namespace hipvet {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

// "12,345".
std::string Number(uint64_t number);
// "1 host", "12,345 hosts".
std::string Counted(uint64_t number, std::string_view noun);
// "52.3 GB/s".
std::string Quantity(double value, std::string_view unit);
// "997 pass, 2 fail", without the outcomes that nothing had.
std::string CountsPhrase(const v1::Counts& counts);

// The items with commas between. It ends in "and 5 more" once it is past `width` bytes.
std::string Listed(const std::vector<std::string>& items, size_t width);
// Folded into ranges, and ending in "..." if cut at `width` bytes.
std::string HostList(const std::vector<std::string_view>& hosts, size_t width);
// "gpu01", or "3 hosts: gpu[01-03]".
std::string HostsPhrase(const Strings& hosts, size_t width);
// The cases' scenarios, each once.
std::string ScenarioList(const Strings& cases, size_t width);

// "run 20270102-1300 (after the rollout)".
std::string RunPhrase(std::string_view id, std::string_view label);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_PHRASES_H_
