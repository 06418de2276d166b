#include "server/host/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace hipvet::host {
namespace {

constexpr size_t kMaxLines = 40;
constexpr size_t kMaxLineBytes = 300;
// A driver that floods the log must not keep the reader for ever.
constexpr int kMaxReads = 100'000;

// A record is `PRIORITY,NUMBER,TIME,FLAGS;MESSAGE`. Indented lines after it describe its device.
std::string_view GpuMessage(std::string_view line) {
  const size_t end = line.find(';');
  if (end == std::string_view::npos) return "";
  // Priorities from 8 are other facilities', which programs write.
  const std::optional<uint64_t> priority = ParseNumber(line.substr(0, line.find(',')));
  if (!priority.has_value() || *priority >= 8) return "";
  const std::string_view message = line.substr(end + 1);
  constexpr std::array kMarks = {"amdgpu", "kfd", "NVRM", "SXid"};
  const auto marked = [&](std::string_view mark) { return absl::StrContains(message, mark); };
  return std::ranges::any_of(kMarks, marked) ? message : "";
}

}  // namespace

KernelLog::KernelLog(const Path& file)
    : file_(open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (file_.valid()) lseek(file_.get(), 0, SEEK_END);
}

const std::deque<std::string>& KernelLog::Read() {
  std::array<char, 8192> record;
  for (int reads = 0; file_.valid() && reads < kMaxReads; ++reads) {
    const ssize_t size = read(file_.get(), record.data(), record.size());
    if (size < 0 && errno == EPIPE) continue;  // Records were overwritten; the rest follow.
    if (size <= 0) break;
    for (std::string_view line : absl::StrSplit(std::string_view(record.data(), size), '\n')) {
      const std::string_view message = GpuMessage(line);
      if (message.empty()) continue;
      if (lines_.size() == kMaxLines) lines_.erase(lines_.begin() + kMaxLines / 2);
      lines_.push_back(Printable(message.substr(0, kMaxLineBytes)));
    }
  }
  return lines_;
}

}  // namespace hipvet::host
