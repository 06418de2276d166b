#include "server/host/workload_filter.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace hipvet::host {
namespace {

bool Lists(const std::set<Holder>& holders, uint32_t pid) {
  return std::ranges::find(holders, pid, &Holder::pid) != holders.end();
}

}  // namespace

std::set<Holder> WorkloadFilter::BeforeCases(const Sighting& sighting) {
  std::set<Holder> others = NotKnownAsOurs(sighting);
  workloads_.clear();
  for (const Holder& holder : others) workloads_.insert(holder.pid);
  return others;
}

std::set<Holder> WorkloadFilter::DuringCases(const Sighting& sighting) {
  std::set<Holder> others = NotKnownAsOurs(sighting);
  if (host_namespace_) return others;
  std::erase_if(workloads_, [&](uint32_t pid) { return !Lists(others, pid); });
  const auto is_workload = [&](const Holder& holder) { return workloads_.contains(holder.pid); };
  std::set<Holder> newcomers = others;
  std::erase_if(newcomers, is_workload);
  for (const Holder& holder : Surplus(newcomers, sighting)) workloads_.insert(holder.pid);
  std::erase_if(others, std::not_fn(is_workload));
  return others;
}

std::set<Holder> WorkloadFilter::NotKnownAsOurs(const Sighting& sighting) {
  for (const auto& [pid, process] : sighting.processes) {
    if (!process.ours) continue;
    ours_.try_emplace(pid, Seen{.first = sighting.time}).first->second.last = sighting.time;
  }
  std::erase_if(ours_, [&](const auto& one) { return sighting.time - one.second.last > kLinger; });
  std::set<Holder> others = sighting.holders;
  std::erase_if(others, [&](const Holder& holder) {
    if (ours_.contains(holder.pid)) return true;
    const auto process = sighting.processes.find(holder.pid);
    return host_namespace_ && (process == sighting.processes.end() || process->second.exiting);
  });
  return others;
}

std::set<Holder> WorkloadFilter::Surplus(const std::set<Holder>& newcomers,
                                         const Sighting& sighting) {
  std::erase_if(arrivals_, [&](const auto& arrival) { return !Lists(newcomers, arrival.first); });
  for (const Holder& holder : newcomers) arrivals_.try_emplace(holder.pid, sighting.time);
  // Where workers come and go all the time, there are always enough of them for the present.
  for (const auto& [pid, arrival] : arrivals_) {
    if (sighting.time - arrival <= kLinger) continue;
    if (std::set<Holder> old = SurplusBy(arrival, newcomers, sighting); !old.empty()) return old;
  }
  std::set<Holder> surplus = SurplusBy(sighting.time, newcomers, sighting);
  surplus_since_ =
      surplus.empty() ? absl::InfiniteDuration() : std::min(surplus_since_, sighting.time);
  if (sighting.time - surplus_since_ < kConfirmation) return {};
  surplus_since_ = absl::InfiniteDuration();
  return surplus;
}

// Counts only the holders and the processes that had come by `time`.
std::set<Holder> WorkloadFilter::SurplusBy(absl::Duration time, std::set<Holder> newcomers,
                                           const Sighting& sighting) const {
  std::erase_if(newcomers, [&](const Holder& holder) { return arrivals_.at(holder.pid) > time; });
  const auto arrived =
      std::ranges::count_if(arrivals_, [&](const auto& arrival) { return arrival.second <= time; });
  const auto unlisted = std::ranges::count_if(ours_, [&](const auto& one) {
    return one.second.first <= time && !Lists(sighting.holders, one.first);
  });
  if (arrived <= unlisted) return {};
  if (unlisted == 0) return newcomers;

  // Each GPU mostly has one worker, so the workload is the latest to come where there are most.
  const auto suspicion = [&](const Holder& holder) {
    return std::pair(std::ranges::count(newcomers, holder.gpu, &Holder::gpu),
                     arrivals_.at(holder.pid));
  };
  return {*std::ranges::max_element(newcomers, {}, suspicion)};
}

}  // namespace hipvet::host
