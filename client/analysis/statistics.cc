#include "client/analysis/statistics.h"

#include <algorithm>
#include <cmath>

namespace hipvet {
namespace {

double Quantile(const std::vector<double>& sorted, double share) {
  if (sorted.empty()) return 0;
  const double place = share * static_cast<double>(sorted.size() - 1);
  const size_t below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - below);
}

double LogChoose(int n, int k) {
  return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
}

}  // namespace

void Sample::Add(double value) {
  min_ = count_ == 0 ? value : std::min(min_, value);
  max_ = count_ == 0 ? value : std::max(max_, value);
  if (++count_ <= kKept) return values_.push_back(value);
  if (const uint64_t place = random_() % count_; place < kKept) values_[place] = value;
}

v1::Measurement::Distribution Sample::Distribution() const {
  std::vector<double> sorted = values_;
  std::ranges::sort(sorted);
  v1::Measurement::Distribution distribution;
  distribution.set_count(count_);
  distribution.set_min(min_);
  distribution.set_lower_quartile(Quantile(sorted, 0.25));
  distribution.set_median(Quantile(sorted, 0.5));
  distribution.set_upper_quartile(Quantile(sorted, 0.75));
  distribution.set_max(max_);
  return distribution;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return Quantile(values, 0.5);
}

double Noise(const std::vector<double>& values) {
  constexpr size_t kMaxValues = 200;
  constexpr double kToNormal = 2.2219;
  const size_t stride = 1 + values.size() / kMaxValues;
  std::vector<double> distances;
  for (size_t i = 0; i < values.size(); i += stride) {
    for (size_t j = 0; j < i; j += stride) distances.push_back(std::abs(values[i] - values[j]));
  }
  if (distances.empty()) return 0;
  const auto quartile = distances.begin() + distances.size() / 4;
  std::ranges::nth_element(distances, quartile);
  return kToNormal * *quartile;
}

double UpperNoise(std::vector<double> values) {
  constexpr double kNormalQuartile = 0.6745;
  const double noise = Noise(values);
  std::ranges::sort(values);
  // Beyond twice the noise it is no tail, but a part of the fleet that is slow.
  return std::clamp((Quantile(values, 0.75) - Quantile(values, 0.5)) / kNormalQuartile, noise,
                    2 * noise);
}

double ChanceOfAtLeast(int hits, int drawn, int marked, int total) {
  double chance = 0;
  for (int k = std::max(hits, drawn + marked - total); k <= std::min(drawn, marked); ++k) {
    chance += std::exp(LogChoose(marked, k) + LogChoose(total - marked, drawn - k) -
                       LogChoose(total, drawn));
  }
  return chance;
}

}  // namespace hipvet
