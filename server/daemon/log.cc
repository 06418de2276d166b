#include "server/daemon/log.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>

#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/time/clock.h"

namespace hipvet::daemon {
namespace {

// With its few fields a line then fits in one write to a pipe that has any room.
constexpr size_t kMaxValueBytes = 512;

class LibrarySink : public absl::LogSink {
 public:
  // gRPC logs failed handshakes, so a stranger could otherwise fill the disk.
  void Send(const absl::LogEntry& entry) override {
    const int64_t second = absl::ToUnixSeconds(entry.timestamp());
    if (last_second_.exchange(second) == second) return;
    Log(Level::kWarning, "library", {{"message", entry.text_message()}});
  }

 private:
  std::atomic<int64_t> last_second_ = 0;
};

}  // namespace

void Log(Level level, std::string_view event, std::initializer_list<LogField> fields) {
  constexpr std::array kLevels = {"info", "warning", "error"};
  nlohmann::ordered_json line;
  line["time"] = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  line["level"] = kLevels[static_cast<size_t>(level)];
  line["event"] = event;
  for (const auto& [name, value] : fields) {
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      line[name] = text->substr(0, kMaxValueBytes);
    } else {
      line[name] = std::get<int64_t>(value);
    }
  }
  const std::string text =
      line.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + "\n";

  // A collector that has stopped reading loses lines rather than stalling jobs.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  pollfd room{.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&room, 1, 0) == 1) std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

void CaptureLibraryLogs() {
  static absl::NoDestructor<LibrarySink> sink;
  absl::InitializeLog();
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(sink.get());
}

}  // namespace hipvet::daemon
