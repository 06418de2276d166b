#include "client/store/retention.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/time/clock.h"
#include "client/store/store.h"

namespace hipvet {
namespace {

// `--baseline nightly --label nightly` and `diff nightly nightly` read the second newest.
constexpr int kKeptOfEachLabel = 2;
constexpr absl::Duration kInUse = absl::Hours(1);
// No job lasts longer, so a run that is still open by then has been abandoned.
constexpr absl::Duration kLongestJob = absl::Hours(24 * 31);

// The first to go comes first.
std::vector<Store::File> Expendable(const Store& store, absl::Time now) {
  std::vector<Store::File> files;
  absl::flat_hash_map<std::string, int> labels;
  for (Store::Entry& entry : store.List().runs) {
    const std::string& label = entry.run.spec().label();
    if (!label.empty() && ++labels[label] <= kKeptOfEachLabel) continue;
    if (now - entry.file.used < (entry.run.has_end_time() ? kInUse : kLongestJob)) continue;
    files.push_back(std::move(entry.file));
  }
  std::ranges::sort(files, {}, [](const Store::File& file) {
    return std::pair(!IsMadeUpRunId(file.id), file.used);
  });
  return files;
}

}  // namespace

Pruned Prune(const Store& store, const Retention& limits) {
  const absl::Time now = absl::Now();
  Retention held{.runs = 0, .bytes = 0};
  bool any_idle = false;
  for (const Store::File& file : store.Files().value_or(std::vector<Store::File>())) {
    ++held.runs;
    held.bytes += file.bytes;
    any_idle = any_idle || now - file.used >= kInUse;
  }
  const auto over = [&](uint64_t tenths) {
    return held.runs > limits.runs - limits.runs / 10 * (10 - tenths) ||
           held.bytes > limits.bytes / 10 * tenths;
  };
  // Opening every file costs too much for each run, hence the slack of a tenth.
  if (!over(10) || !any_idle) return {};

  Pruned pruned;
  for (const Store::File& file : Expendable(store, now)) {
    if (!over(9)) break;
    if (!store.Forget(file.id).ok()) continue;
    --held.runs;
    held.bytes -= std::min(held.bytes, file.bytes);
    pruned.ids.push_back(file.id);
  }
  pruned.still_over = over(10);
  return pruned;
}

}  // namespace hipvet
