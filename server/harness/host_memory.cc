#include "server/harness/host_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

struct Controller {
  const char* mount;
  std::vector<const char*> limits;
  const char* usage;
  const char* reclaimable;
};

uint64_t Number(const fs::path& file, uint64_t otherwise) {
  uint64_t number = 0;
  return std::ifstream(file) >> number ? number : otherwise;
}

// Every ancestor's limit binds too. In a container the mount may be the group's own folder.
uint64_t Headroom(const fs::path& root, const Controller& controller, fs::path group) {
  uint64_t least = kUnlimited;
  for (group = group.relative_path();; group = group.parent_path()) {
    const fs::path folder = root / controller.mount / group;
    uint64_t used = Number(folder / controller.usage, 0);
    used -= std::min(used, NumberAfter(folder / "memory.stat", controller.reclaimable));
    for (const char* file : controller.limits) {
      const uint64_t limit = Number(folder / file, kUnlimited);
      least = std::min(least, limit - std::min(limit, used));
    }
    if (group.empty()) return least;
  }
}

}  // namespace

uint64_t NumberAfter(const fs::path& file, std::string_view key) {
  std::ifstream in(file);
  uint64_t number = 0;
  for (std::string word; in >> word;) {
    if (word == key && in >> number) break;
  }
  return number;
}

uint64_t AvailableHostBytes(const fs::path& root) {
  const Controller version1 = {"sys/fs/cgroup/memory",
                               {"memory.limit_in_bytes"},
                               "memory.usage_in_bytes",
                               "total_inactive_file"};
  const Controller version2 = {
      "sys/fs/cgroup", {"memory.max", "memory.high"}, "memory.current", "inactive_file"};
  uint64_t available = NumberAfter(root / "proc/meminfo", "MemAvailable:") * 1024;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    if (fields[1].empty()) available = std::min(available, Headroom(root, version2, fields[2]));
    if (fields[1].find("memory") != std::string::npos) {
      available = std::min(available, Headroom(root, version1, fields[2]));
    }
  }
  return available;
}

}  // namespace hipvet
