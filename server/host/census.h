#ifndef HIPVET_SERVER_HOST_CENSUS_H_
#define HIPVET_SERVER_HOST_CENSUS_H_

#include <string>
#include <string_view>
#include <vector>

#include "hipvet/v1/probe.pb.h"
#include "server/host/finding.h"

namespace hipvet::host {

// A GPU that this machine should be able to compute on: not incidental, nor passed through.
bool IsExpected(const v1::Adapter& adapter);

// The variables that hide GPUs from `platform`'s runtime, as NAME=VALUE.
std::vector<std::string_view> MasksOn(const v1::HostFacts& facts, v1::Platform platform);

// Why the runtime cannot use a device file, and what to do.
std::string ExplainAccess(const v1::HostFacts& facts, const v1::DeviceFile& file);

// The first of `files` that cannot be opened, or null.
const v1::DeviceFile* FirstClosed(const google::protobuf::RepeatedPtrField<v1::DeviceFile>& files);

// Follows each GPU from the bus through the driver to a runtime that has started.
std::vector<v1::Finding> FindAbsentGpus(const v1::HostFacts& facts, const v1::Runtime& runtime);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_CENSUS_H_
