#ifndef HIPVET_SERVER_HOST_DIAGNOSIS_H_
#define HIPVET_SERVER_HOST_DIAGNOSIS_H_

#include "hipvet/v1/probe.pb.h"
#include "hipvet/v1/result.pb.h"
#include "hipvet/v1/runtime.pb.h"

namespace hipvet::host {

// The vendor whose GPUs the runtime should have found. Unspecified if the machine has none.
v1::Platform HardwareVendor(const v1::HostFacts& facts, const v1::StartFailure& failure);

// Why the runtime did not start and what to do, in one line.
v1::Finding Diagnose(const v1::HostFacts& facts, const v1::StartFailure& failure);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_DIAGNOSIS_H_
