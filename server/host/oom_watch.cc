#include "server/host/oom_watch.h"

#include <csignal>

#include "absl/strings/str_split.h"
#include "common/files/files.h"

namespace hipvet::host {
namespace {

// The kernel's count for all cgroups. It rises before the victim is signalled.
std::string OomKills() {
  const std::string counters = ReadFile("/proc/vmstat").value_or("");
  for (const std::string_view line : absl::StrSplit(counters, '\n')) {
    if (line.starts_with("oom_kill ")) return std::string(line);
  }
  return "";
}

}  // namespace

OomWatch::OomWatch() : kills_before_(OomKills()) {}

bool OomWatch::Explains(int signal) const {
  return signal == SIGKILL && OomKills() != kills_before_;
}

}  // namespace hipvet::host
