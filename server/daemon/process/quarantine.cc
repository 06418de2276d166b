#include "server/daemon/process/quarantine.h"

#include <algorithm>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/files/files.h"
#include "server/daemon/log.h"

namespace hipvet::daemon {
namespace {

// Field 22 of proc_pid_stat(5). Empty if the process is gone, or only waits to be reaped.
std::string StartTime(pid_t pid) {
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  const std::vector<std::string> from_state =
      absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  if (from_state.size() < 20) return "";
  const bool only_a_zombie = from_state[0] == "Z" && from_state[17] == "1";
  return only_a_zombie ? "" : from_state[19];
}

}  // namespace

std::string BootId() {
  return std::string(
      absl::StripAsciiWhitespace(ReadFile("/proc/sys/kernel/random/boot_id").value_or("")));
}

Quarantine::Quarantine(std::filesystem::path file, absl::Duration grace)
    : file_(std::move(file)), grace_(grace) {
  std::istringstream lines(ReadFile(file_).value_or(""));
  std::string boot_id;
  std::string place;
  Clock::rep stuck_from = 0;  // The clock counts from the boot, in every process.
  for (Entry entry; lines >> boot_id >> entry.pid >> entry.start_time >> stuck_from >> place;) {
    entry.places = {place};
    entry.stuck_from = Deadline(Clock::duration(stuck_from));
    if (boot_id == BootId()) entries_.push_back(entry);
  }
}

void Quarantine::ForgetTheDead() {
  std::erase_if(entries_, [](const Entry& entry) {
    return entry.group ? entry.group->exit().has_value() : StartTime(entry.pid) != entry.start_time;
  });
  for (Entry& entry : entries_) {
    if (!entry.group) continue;
    const std::optional<Clock::time_point> killed_at = entry.group->killed_at();
    entry.stuck_from = killed_at ? *killed_at + absl::ToChronoNanoseconds(grace_) : Deadline::max();
  }
}

void Quarantine::Watch(const std::shared_ptr<ProcessGroup>& group, std::string_view place) {
  const std::lock_guard lock(mutex_);
  ForgetTheDead();
  auto entry = std::ranges::find(entries_, group, &Entry::group);
  if (entry == entries_.end())
    entry = entries_.insert(entry, {.pid = group->pid(), .group = group});
  entry->places.erase(std::string(kAllGpus));
  entry->places.emplace(place);
}

std::vector<Quarantine::Stuck> Quarantine::List() {
  const std::lock_guard lock(mutex_);
  ForgetTheDead();
  std::vector<Stuck> stuck;
  for (const Entry& entry : entries_) {
    if (Clock::now() < entry.stuck_from) continue;
    for (const std::string& place : entry.places) stuck.push_back({entry.pid, place});
  }
  return stuck;
}

bool Quarantine::Occupied(const std::string& place) {
  const std::lock_guard lock(mutex_);
  ForgetTheDead();
  return std::ranges::any_of(entries_, [&](const Entry& e) { return e.places.contains(place); });
}

void Quarantine::Save() {
  const std::lock_guard lock(mutex_);
  ForgetTheDead();
  std::string lines;
  for (const Entry& entry : entries_) {
    if (entry.stuck_from == Deadline::max()) continue;
    const std::string start_time = StartTime(entry.pid);
    for (const std::string& place : entry.places) {
      if (place == kProbe || start_time.empty()) continue;
      absl::StrAppend(&lines, BootId(), " ", entry.pid, " ", start_time, " ",
                      entry.stuck_from.time_since_epoch().count(), " ", place, "\n");
    }
  }
  if (lines.empty()) return;  // Lines about processes that are gone do no harm.
  if (const absl::Status status = WriteFileAtomically(file_, lines); !status.ok()) {
    Log(Level::kError, "quarantine_not_saved", {{"message", status.message()}});
  }
}

}  // namespace hipvet::daemon
