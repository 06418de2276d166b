#ifndef HIPVET_CLIENT_FLEET_TROUBLE_H_
#define HIPVET_CLIENT_FLEET_TROUBLE_H_

#include <string_view>

#include "absl/status/status.h"
#include "client/analysis/finding.h"  // IWYU pragma: export

namespace hipvet {

// The kinds of the findings that the client makes.
namespace kind {
inline constexpr std::string_view kUnreachable = "unreachable";
inline constexpr std::string_view kNameResolution = "name_resolution";
inline constexpr std::string_view kCertificate = "certificate";
inline constexpr std::string_view kVersion = "version";
inline constexpr std::string_view kRefused = "refused";
inline constexpr std::string_view kProtocol = "protocol";
inline constexpr std::string_view kLost = "lost";
inline constexpr std::string_view kLeftOut = "left_out";
inline constexpr std::string_view kStale = "stale";
inline constexpr std::string_view kOtherRelease = "other_release";
inline constexpr std::string_view kFailureStands = "failure_stands";
}  // namespace kind

// Why a call failed, in plain words that do not name the host, so that hosts can share them.
v1::Finding Explain(const absl::Status& status);

// Whether the connection is at fault rather than the request, so that a later call may work.
bool IsTransient(const absl::Status& status);

// Whether a connection was made and then broke, so that the request may have arrived.
bool IsBrokenConnection(const absl::Status& status);

// Whether the host's certificate is sound, but for another name.
bool IsWrongName(const absl::Status& status);

// Whether a finding is about one attempt to reach a host, so that the next attempt outdates it.
bool IsAboutContact(const v1::Finding& finding);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_TROUBLE_H_
