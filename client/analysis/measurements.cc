#include "client/analysis/measurements.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace hipvet {
namespace {

// A straggler must be beyond the noise, and worse by a margin that matters.
constexpr double kMinOutlierPercent = 20;
constexpr double kMinSlowdownPercent = 10;
// Fewer readings do not show what is normal.
constexpr size_t kMinPeers = 5;

// How many deviations out the noise ends. Timings have long tails, so the more readings there are,
// the further out a healthy one may lie: 5 for a host, and 10 for 10,000 GPUs.
double Deviations(const Sample& sample) { return 4 + 1.5 * std::log10(sample.count()); }

double PercentApart(double value, double reference) {
  return 100 * std::abs(value - reference) / reference;
}

std::string Spell(const v1::Observation& observation) {
  if (!observation.has_number()) return observation.text();
  return absl::StrCat(observation.number(), observation.unit().empty() ? "" : " ",
                      observation.unit());
}

// Whether its size can be judged by ratios.
bool IsSpeed(const v1::Observation& observation) {
  return observation.better() != v1::Observation::BETTER_UNSPECIFIED && observation.number() > 0;
}

void SortWorstFirst(google::protobuf::RepeatedPtrField<v1::Measurement::Straggler>& stragglers) {
  std::stable_sort(stragglers.pointer_begin(), stragglers.pointer_end(),
                   [](auto* a, auto* b) { return a->percent() > b->percent(); });
}

}  // namespace

double Measurements::Metric::Loss(double value, double reference) const {
  const bool higher_is_better = message.better() == v1::Observation::BETTER_HIGHER;
  return std::log(higher_is_better ? reference / value : value / reference);
}

double Measurements::MinSlowdownPercent() const {
  return std::min(kMinSlowdownPercent, max_slowdown_percent_.value_or(kMinSlowdownPercent));
}

// Sorted by metric and slot, with the median attempt standing for all.
std::vector<Measurements::Reading> Measurements::Read(const JudgedHost& host) {
  std::vector<Reading> readings;
  for (const v1::Result& result : host.record().results()) {
    if (result.observations().empty() || result.outcome() != v1::OUTCOME_PASS) continue;
    const int slot = host.SlotOf(result);
    const std::string_view model =
        slot == JudgedHost::kWholeHost ? host.facts()[kModel] : host.device(slot).model();
    host.ForEachCase(result, [&](int id) {
      for (const v1::Observation& observation : result.observations()) {
        // A case that shrank says so in its reason.
        if (observation.name() == "shrunk" || !std::isfinite(observation.number())) continue;
        auto place = metric_places_.find({id, observation.name(), model});
        if (place == metric_places_.end()) {
          Metric& metric = metrics_.emplace_back();
          metric.id = id;
          v1::Measurement& message = metric.message;
          message.set_case_name(cases_[id].name());
          message.set_name(observation.name());
          message.set_unit(observation.unit());
          message.set_better(observation.better());
          message.set_model(model);
          place =
              metric_places_.try_emplace({id, message.name(), message.model()}, metrics_.size() - 1)
                  .first;
        }
        readings.push_back({place->second, slot, &observation});
      }
    });
  }
  std::ranges::sort(readings, [](const Reading& a, const Reading& b) {
    if (a.metric != b.metric || a.slot != b.slot) {
      return std::pair(a.metric, a.slot) < std::pair(b.metric, b.slot);
    }
    return std::pair(a.observation->number(), std::string_view(a.observation->text())) <
           std::pair(b.observation->number(), std::string_view(b.observation->text()));
  });
  size_t kept = 0;
  for (size_t first = 0, end = 0; first < readings.size(); first = end) {
    while (end < readings.size() && readings[end].metric == readings[first].metric &&
           readings[end].slot == readings[first].slot) {
      ++end;
    }
    readings[kept++] = readings[(first + end) / 2];
  }
  readings.resize(kept);
  return readings;
}

void Measurements::Add(int index, const HostPair& pair, Changes& changes) {
  const std::vector<Reading> readings = Read(pair.now());
  if (readings.empty()) return;
  const std::vector<Reading> earlier =
      pair.before() ? Read(*pair.before()) : std::vector<Reading>();
  std::vector<int> gpus;
  for (int slot = 0; slot < pair.now().slots(); ++slot) {
    const auto [place, is_new] =
        gpu_places_.try_emplace(pair.now().GpuName(slot), gpu_names_.size());
    if (is_new) gpu_names_.push_back(place->first);
    gpus.push_back(place->second);
  }

  for (const Reading& reading : readings) {
    Metric& metric = metrics_[reading.metric];
    const v1::Observation& now = *reading.observation;
    if (now.has_number()) metric.now.Add(now.number());
    if (IsSpeed(now)) {
      const Candidate candidate{index, gpus[reading.slot], now.number(), now.spread()};
      if (metric.worst.empty() || metric.worst.back().host != index) {
        metric.worst.push_back(candidate);
      } else if ((candidate.value > metric.worst.back().value) !=
                 (now.better() == v1::Observation::BETTER_HIGHER)) {
        metric.worst.back() = candidate;
      }
    }
    const auto key = [](const Reading& r) { return std::pair(r.metric, r.slot); };
    const std::pair wanted(reading.metric, pair.SlotBefore(reading.slot));
    const auto before = std::ranges::lower_bound(earlier, wanted, {}, key);
    if (before != earlier.end() && key(*before) == wanted) {
      Compare(index, gpus[reading.slot], reading, *before->observation, changes);
    }
  }
}

void Measurements::Compare(int host, int gpu, const Reading& reading, const v1::Observation& before,
                           Changes& changes) {
  Metric& metric = metrics_[reading.metric];
  const v1::Observation& now = *reading.observation;
  if (now.unit() != before.unit()) return;
  if (before.has_number()) metric.before.Add(before.number());
  const double distance = std::abs(now.number() - before.number());
  const bool beyond_spread = distance > now.spread() + before.spread();
  if (!IsSpeed(now) || !IsSpeed(before)) {
    const double smaller = std::min(std::abs(now.number()), std::abs(before.number()));
    const bool exact = now.better() == v1::Observation::BETTER_UNSPECIFIED && now.unit().empty();
    if (now.text() != before.text() || (beyond_spread && (exact || distance > smaller))) {
      changes.AddObserved(metric.id, now.name(), Spell(before), Spell(now));
    }
    return;
  }
  const double loss = metric.Loss(now.number(), before.number());
  metric.losses.Add(loss);
  if (loss <= 0 || PercentApart(now.number(), before.number()) <= MinSlowdownPercent()) return;
  const Candidate candidate{host, gpu, now.number(), before.number(), beyond_spread};
  if (metric.slowed.empty() || metric.slowed.back().host != host) {
    metric.slowed.push_back(candidate);
  } else if (const Candidate& worst = metric.slowed.back();
             std::pair(beyond_spread, loss) >
             std::pair(worst.beyond_spread, metric.Loss(worst.value, worst.other))) {
    metric.slowed.back() = candidate;
  }
}

v1::Measurement::Straggler Measurements::Describe(const std::string& host,
                                                  const Candidate& candidate,
                                                  double reference) const {
  v1::Measurement::Straggler straggler;
  straggler.set_host(host);
  straggler.set_gpu(gpu_names_[candidate.gpu]);
  straggler.set_value(candidate.value);
  straggler.set_reference(reference);
  straggler.set_percent(PercentApart(candidate.value, reference));
  return straggler;
}

void Measurements::FindOutliers(const std::vector<std::string>& hosts, Metric& metric) const {
  const double median = metric.message.now().median();
  std::vector<double> losses;
  for (const double value : metric.now.values()) {
    if (value > 0 && median > 0) losses.push_back(metric.Loss(value, median));
  }
  if (losses.size() < kMinPeers) return;
  const double limit = Deviations(metric.now) * UpperNoise(losses);
  for (const Candidate& candidate : metric.worst) {
    if (metric.Loss(candidate.value, median) > limit &&
        PercentApart(candidate.value, median) > kMinOutlierPercent &&
        std::abs(candidate.value - median) > 2 * candidate.other) {
      *metric.message.add_outliers() = Describe(hosts[candidate.host], candidate, median);
    }
  }
  SortWorstFirst(*metric.message.mutable_outliers());
}

void Measurements::FindSlowdowns(const std::vector<std::string>& hosts,
                                 std::vector<Standing>& standings, Metric& metric) const {
  // Runs differ by more than the samples within one do, and only the fleet shows by how much.
  const std::vector<double>& losses = metric.losses.values();
  const double limit = losses.size() < kMinPeers ? 0 : Deviations(metric.losses) * Noise(losses);
  // A shift of the whole fleet can be certain though it is within each GPU's noise.
  const double shift = Median(losses);
  const bool higher_is_better = metric.message.better() == v1::Observation::BETTER_HIGHER;
  const double shift_percent = PercentApart(std::exp(higher_is_better ? -shift : shift), 1);
  const bool all_slowed =
      shift_percent > MinSlowdownPercent() && shift * std::sqrt(losses.size()) > limit;
  // The GPUs of one host share its moods, so only several hosts can outvote the spread.
  const bool many_hosts = metric.slowed.size() >= kMinPeers;
  for (const Candidate& candidate : metric.slowed) {
    const bool stands_out =
        candidate.beyond_spread && metric.Loss(candidate.value, candidate.other) > limit;
    if (!stands_out && !(all_slowed && (candidate.beyond_spread || many_hosts))) continue;
    *metric.message.add_slowed() = Describe(hosts[candidate.host], candidate, candidate.other);
    const double percent =
        stands_out ? PercentApart(candidate.value, candidate.other) : shift_percent;
    if (max_slowdown_percent_ && percent > *max_slowdown_percent_) {
      standings[candidate.host].too_slow = true;
    }
  }
  SortWorstFirst(*metric.message.mutable_slowed());
}

void Measurements::Finish(const std::vector<std::string>& hosts, std::vector<Standing>& standings,
                          v1::Report& report) {
  metric_places_.clear();
  std::ranges::stable_sort(metrics_, {}, &Metric::id);
  for (Metric& metric : metrics_) {
    if (metric.now.count() == 0) continue;
    *metric.message.mutable_now() = metric.now.Distribution();
    if (metric.before.count() > 0) *metric.message.mutable_before() = metric.before.Distribution();
    FindOutliers(hosts, metric);
    FindSlowdowns(hosts, standings, metric);
    *report.add_measurements() = std::move(metric.message);
  }
}

}  // namespace hipvet
