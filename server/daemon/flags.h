#ifndef HIPVET_SERVER_DAEMON_FLAGS_H_
#define HIPVET_SERVER_DAEMON_FLAGS_H_

#include <variant>

#include "server/daemon/settings.h"

namespace hipvet::daemon {

// The settings from the command line and the config file; or, after printing help or an error, the
// exit code.
std::variant<Settings, int> ParseFlags(int argc, const char* const* argv);

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_FLAGS_H_
