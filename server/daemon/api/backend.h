#ifndef HIPVET_SERVER_DAEMON_API_BACKEND_H_
#define HIPVET_SERVER_DAEMON_API_BACKEND_H_

#include "common/credentials/credentials.h"
#include "server/daemon/job/describer.h"
#include "server/daemon/job/jobs.h"
#include "server/daemon/journal/journal.h"
#include "server/daemon/settings.h"

namespace hipvet::daemon {

// What the API serves.
struct Backend {
  const Settings& settings;
  Journal& journal;
  Jobs& jobs;
  Describer& describer;
  HostCredentials* credentials;  // Null without a TCP listener.
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_API_BACKEND_H_
