#ifndef HIPVET_SERVER_DAEMON_API_ACCESS_H_
#define HIPVET_SERVER_DAEMON_API_ACCESS_H_

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/daemon/process/alarm.h"
#include "server/daemon/settings.h"

namespace hipvet::daemon {

struct Caller {
  std::string name;
  bool may_operate = false;  // Start and cancel jobs.
};

// Who may call, and how often. Thread-safe.
class Access {
 public:
  explicit Access(const Settings& settings) : settings_(settings) {}

  // Whom a certificate that TLS has verified stands for. It is asked at each call, since a
  // connection can outlast its certificate.
  absl::StatusOr<Caller> Identify(std::string_view certificate);

  // Counts a request. RESOURCE_EXHAUSTED past the caller's rate.
  absl::Status Admit(const Caller& caller);

  // Counts a watch in, and out again. RESOURCE_EXHAUSTED past the limits.
  absl::Status BeginWatch(const Caller& caller);
  void EndWatch(const Caller& caller);

  static constexpr int kMaxWatches = 256;

 private:
  struct Known {
    Caller caller;
    absl::Time expiry;
  };

  const Settings& settings_;
  std::mutex mutex_;
  std::map<std::string, Known, std::less<>> known_;  // By certificate: parsing one is slow.
  std::map<std::string, Deadline> paid_until_;       // By name.
  std::multiset<std::string> watchers_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_API_ACCESS_H_
