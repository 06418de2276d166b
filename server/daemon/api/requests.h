#ifndef HIPVET_SERVER_DAEMON_API_REQUESTS_H_
#define HIPVET_SERVER_DAEMON_API_REQUESTS_H_

#include "absl/status/statusor.h"
#include "hipvet/v1/service.pb.h"

namespace hipvet::daemon {

inline constexpr int kMaxRequestBytes = 128 << 10;

// The cases of this release that `selection` asks for, with their scenarios.
absl::StatusOr<v1::ListCasesResponse> ResolveCases(const v1::Selection& selection);

// The same for a job. INVALID_ARGUMENT if the request makes no sense, or is past a limit.
absl::StatusOr<v1::ListCasesResponse> ResolveJob(const v1::CreateJobRequest& request);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_API_REQUESTS_H_
