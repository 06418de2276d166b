#ifndef HIPVET_CLIENT_REPORT_PACKED_RECORD_H_
#define HIPVET_CLIENT_REPORT_PACKED_RECORD_H_

#include "absl/status/status.h"
#include "hipvet/v1/report.pb.h"

namespace hipvet {

// Keeps all but the host's name and address, the order of its results and how long they took.
void Pack(const v1::HostRecord& record, v1::PackedRecord& packed);

// Takes what it can from `packed`.
absl::Status Unpack(v1::PackedRecord& packed, v1::HostRecord& record);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_PACKED_RECORD_H_
