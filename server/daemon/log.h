#ifndef HIPVET_SERVER_DAEMON_LOG_H_
#define HIPVET_SERVER_DAEMON_LOG_H_

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <variant>

namespace hipvet::daemon {

enum class Level { kInfo, kWarning, kError };

using LogField = std::pair<std::string_view, std::variant<std::string_view, int64_t>>;

// Writes one line of JSON to standard error.
void Log(Level level, std::string_view event, std::initializer_list<LogField> fields = {});

// Sends what gRPC and Protobuf have to say through Log.
void CaptureLibraryLogs();

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_LOG_H_
