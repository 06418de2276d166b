#ifndef HIPVET_SERVER_DAEMON_API_METRICS_H_
#define HIPVET_SERVER_DAEMON_API_METRICS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/daemon/api/backend.h"

namespace hipvet::daemon {

// Serves Prometheus metrics over HTTP until it is destroyed. The last verdicts are read back from
// the journal, so an alert does not end with a restart.
class Metrics {
 public:
  static absl::StatusOr<std::unique_ptr<Metrics>> Start(const Backend& backend,
                                                        Quarantine& quarantine);
  virtual ~Metrics() = default;

  virtual int port() const = 0;

  // Takes account of a job that has just ended. Thread-safe.
  virtual void Count(const v1::Job& job) = 0;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_API_METRICS_H_
