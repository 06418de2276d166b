// What can be done with a HostRecord without a network.

#ifndef HIPVET_CLIENT_FLEET_RECORD_H_
#define HIPVET_CLIENT_FLEET_RECORD_H_

#include <string>

#include "absl/status/status.h"
#include "hipvet/v1/store.pb.h"

namespace hipvet {

bool HasEnded(const v1::Job& job);

// Notes that the host has this job. The record's copy shows only what its events have told, so it
// has not ended until they have all come, and its `last_event` is where a watch resumes.
void BeginRecord(v1::Job job, v1::HostRecord& record);

// DATA_LOSS unless this is the event that follows the record's last.
absl::Status CheckNext(const v1::Event& event, const v1::HostRecord& record);

void AddEvent(v1::Event&& event, v1::HostRecord& record);

// How the host stands in run `run_id`. An unspecified verdict means that there is more to come.
v1::StoredHost Summarize(const v1::HostRecord& record, std::string_view run_id,
                         v1::Verdict verdict);

// Such as "it has rebooted". Empty if results from `before` still speak for `now`.
std::string DescribeChange(const v1::Host& before, const v1::Host& now);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_RECORD_H_
