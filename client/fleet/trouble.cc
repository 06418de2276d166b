#include "client/fleet/trouble.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/report/safe_text.h"

namespace hipvet {
namespace {

constexpr std::string_view kSilent = "no answer in time: the host is down, hung or firewalled";
constexpr std::string_view kUnresolved = "its name does not resolve";
constexpr std::string_view kWrongName =
    "its certificate is for another name: issue one with this name, or give --tls-server-name";

constexpr std::string_view kRejected =
    "it hung up on seeing the certificate in --tls-dir: its ca.crt probably lacks that CA";

struct Cause {
  std::string_view sign;
  std::string_view kind;
  std::string_view message;
};

// gRPC gives one code for every failure to connect, so only its words tell them apart. They choose
// the message alone: each of these hosts is inconclusive.
constexpr auto kCauses = std::to_array<Cause>({
    {"errors resolving", kind::kNameResolution, kUnresolved},
    {"DNS resolution", kind::kNameResolution, kUnresolved},
    {"address lookup failed", kind::kNameResolution, kUnresolved},
    {"Connection refused", kind::kUnreachable,
     "connection refused: hipvetd is not running there, or listens on another port"},
    {"No such file", kind::kUnreachable, "there is no such socket: hipvetd is not running"},
    {"Permission denied", kind::kRefused, "this user may not connect to it"},
    {"No route to host", kind::kUnreachable, "there is no route to it"},
    {"Network is unreachable", kind::kUnreachable, "there is no route to it"},
    {"Too many open files", kind::kUnreachable,
     "the client ran out of descriptors: lower --window"},
    {"Peer name", kind::kCertificate, kWrongName},
    {"Hostname Verification", kind::kCertificate, kWrongName},
    {"certificate has expired", kind::kCertificate,
     "its certificate has expired: run `hipvet certs renew`, and deploy the new one"},
    {"not yet valid", kind::kCertificate, "its certificate is not valid yet: check the clocks"},
    {"certificate purpose", kind::kCertificate, "its certificate is not a host's"},
    {"certificate verify failed", kind::kCertificate,
     "its certificate is not from a CA in the ca.crt of --tls-dir"},
    {"wrong version number", kind::kVersion, "what listens there is not hipvetd: it has no TLS"},
    {"timed out", kind::kUnreachable, kSilent},
    {"timeout", kind::kUnreachable, kSilent},
});

const Cause* FindCause(const absl::Status& status) {
  const auto cause = std::ranges::find_if(kCauses, [&](const Cause& candidate) {
    return absl::StrContainsIgnoreCase(status.message(), candidate.sign);
  });
  return cause == kCauses.end() ? nullptr : &*cause;
}

}  // namespace

v1::Finding Explain(const absl::Status& status) {
  // A status need not be UTF-8, and a finding must.
  const std::string detail = SafeText(status.message().substr(0, 1000));
  switch (status.code()) {
    case absl::StatusCode::kDeadlineExceeded:
      return MakeFinding(kind::kUnreachable, kSilent);
    case absl::StatusCode::kUnimplemented:
      return MakeFinding(kind::kVersion,
                         "it does not serve version 1 of hipvet's API: install the same release "
                         "on both sides");
    case absl::StatusCode::kDataLoss:
      return MakeFinding(kind::kProtocol, absl::StrCat("its answer makes no sense: ", detail));
    case absl::StatusCode::kUnavailable:
      if (const Cause* cause = FindCause(status)) return MakeFinding(cause->kind, cause->message);
      // In TLS 1.3 the client's handshake is over before the host checks it, and gRPC sends no
      // alert.
      if (absl::StrContains(detail, "failed to connect") &&
          !absl::StrContainsIgnoreCase(detail, "handshake")) {
        return MakeFinding(kind::kCertificate, kRejected);
      }
      [[fallthrough]];
    default:
      return IsTransient(status)
                 ? MakeFinding(kind::kUnreachable, absl::StrCat("the connection broke: ", detail))
                 : MakeFinding(kind::kRefused, absl::StrCat("hipvetd refused: ", detail));
  }
}

bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status) || absl::IsInternal(status) || absl::IsUnknown(status);
}

bool IsBrokenConnection(const absl::Status& status) {
  return absl::IsUnavailable(status) && FindCause(status) == nullptr;
}

bool IsWrongName(const absl::Status& status) {
  const Cause* cause = absl::IsUnavailable(status) ? FindCause(status) : nullptr;
  return cause != nullptr && cause->message == kWrongName;
}

bool IsAboutContact(const v1::Finding& finding) {
  constexpr std::array kKinds = {kind::kUnreachable, kind::kNameResolution, kind::kCertificate,
                                 kind::kVersion,     kind::kRefused,        kind::kProtocol,
                                 kind::kLost,        kind::kLeftOut,        kind::kStale};
  return std::ranges::count(kKinds, finding.kind()) > 0;
}

}  // namespace hipvet
