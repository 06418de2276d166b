#include "server/host/processes.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace hipvet::host {
namespace {

constexpr std::string_view kWorkerName = "hipvet-worker";
constexpr int kMaxAncestors = 16;

struct Stat {
  std::string name;
  uint32_t parent = 0;
  bool exiting = false;
};

// `PID (NAME) STATE PARENT GROUP SESSION TTY TPGID FLAGS ...`, where NAME may hold anything.
std::optional<Stat> ReadStat(const Path& root, uint32_t pid) {
  const std::string text = ReadText(root / "proc" / std::to_string(pid) / "stat");
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (open == std::string::npos || close == std::string::npos || close < open) return std::nullopt;
  const std::vector<std::string_view> fields =
      absl::StrSplit(std::string_view(text).substr(close + 1), ' ', absl::SkipEmpty());
  if (fields.size() < 7) return std::nullopt;
  constexpr uint64_t kExitingFlag = 4;  // PF_EXITING
  return Stat{.name = text.substr(open + 1, close - open - 1),
              .parent = static_cast<uint32_t>(ParseNumber(fields[1]).value_or(0)),
              .exiting = (ParseNumber(fields[6]).value_or(0) & kExitingFlag) != 0};
}

std::optional<ProcessFacts> ReadProcess(const Path& root, uint32_t pid) {
  std::optional<Stat> stat = ReadStat(root, pid);
  if (!stat.has_value()) return std::nullopt;
  ProcessFacts process{.name = stat->name, .exiting = stat->exiting};
  // A child whose parent has just died is known only by its program.
  process.ours = LinkName(root / "proc" / std::to_string(pid) / "exe") == kWorkerName;
  for (int step = 0; !process.ours && stat.has_value() && step < kMaxAncestors; ++step) {
    process.ours = stat->name == kWorkerName;
    stat = ReadStat(root, stat->parent);
  }
  return process;
}

bool HasGpuOpen(const Path& root, uint32_t pid) {
  const Path descriptors = root / "proc" / std::to_string(pid) / "fd";
  return std::ranges::any_of(List(descriptors), [&](const std::string& fd) {
    const std::string file = LinkName(descriptors / fd);
    return file == "kfd" || file == "nvidia-uvm";
  });
}

}  // namespace

bool InHostPidNamespace(const Path& root) {
  // The kernel gives the first one a fixed number, PROC_PID_INIT_INO.
  return LinkName(root / "proc/self/ns/pid") == "pid:[4026531836]";
}

Processes ReadProcesses(const Path& root, const std::set<uint32_t>& pids) {
  Processes processes;
  for (const uint32_t pid : pids) {
    if (const std::optional<ProcessFacts> process = ReadProcess(root, pid)) {
      processes[pid] = *process;
    } else if (static_cast<pid_t>(pid) > 0 && kill(pid, 0) != 0 && errno == EPERM) {
      processes[pid] = {};  // Another user's, under hidepid.
    }
  }
  return processes;
}

Processes ReadContainerProcesses(const Path& root, const std::set<uint32_t>& pids) {
  Processes processes;
  for (const std::string& name : List(root / "proc")) {
    uint32_t pid = 0;
    if (!absl::SimpleAtoi(name, &pid)) continue;
    const std::optional<ProcessFacts> process = ReadProcess(root, pid);
    if (process.has_value() && (process->ours || (pids.contains(pid) && HasGpuOpen(root, pid)))) {
      processes[pid] = *process;
    }
  }
  return processes;
}

uint64_t ReadManagedBytes(const Path& root, uint32_t pid) {
  uint64_t bytes = 0;
  // A line is `BEGIN-END MODE OFFSET DEVICE INODE FILE`.
  for (const std::string_view line :
       absl::StrSplit(ReadText(root / "proc" / std::to_string(pid) / "maps"), '\n')) {
    if (!absl::StrContains(line, "/nvidia-uvm")) continue;
    const std::pair<std::string_view, std::string_view> range =
        absl::StrSplit(line, absl::ByAnyChar("- "));
    if (uint64_t begin = 0, end = 0;
        absl::SimpleHexAtoi(range.first, &begin) && absl::SimpleHexAtoi(range.second, &end)) {
      bytes += end - begin;
    }
  }
  return bytes;
}

}  // namespace hipvet::host
