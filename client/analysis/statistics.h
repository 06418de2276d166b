#ifndef HIPVET_CLIENT_ANALYSIS_STATISTICS_H_
#define HIPVET_CLIENT_ANALYSIS_STATISTICS_H_

#include <cstdint>
#include <random>
#include <vector>

#include "hipvet/v1/report.pb.h"

namespace hipvet {

// Any number of values in constant memory: their extremes, and an even sample of them.
class Sample {  // NOLINT(bugprone-random-generator-seed): a run must always give one report.
 public:
  void Add(double value);

  uint64_t count() const { return count_; }
  const std::vector<double>& values() const { return values_; }
  v1::Measurement::Distribution Distribution() const;

 private:
  static constexpr size_t kKept = 1000;

  uint64_t count_ = 0;
  double min_ = 0;
  double max_ = 0;
  std::vector<double> values_;
  std::minstd_rand random_;
};

double Median(std::vector<double> values);

// The standard deviation of the healthy values, from the lower quartile of the distances between
// pairs (Rousseeuw and Croux's Qn). It holds up even where half of a fleet has moved.
double Noise(const std::vector<double>& values);

// The same for the values above the median. Timings stray further to their slow side.
double UpperNoise(std::vector<double> values);

// Fisher's exact test, one-sided: the chance that at least `hits` of `drawn` hosts, taken at random
// from `total`, are among `marked` ones.
double ChanceOfAtLeast(int hits, int drawn, int marked, int total);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_STATISTICS_H_
