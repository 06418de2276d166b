#ifndef HIPVET_CLIENT_ANALYSIS_MEASUREMENTS_H_
#define HIPVET_CLIENT_ANALYSIS_MEASUREMENTS_H_

#include <deque>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/analysis/changes.h"
#include "client/analysis/host_pair.h"
#include "client/analysis/statistics.h"

namespace hipvet {

// Finds the GPUs that are far worse than their model, or than they were in the baseline.
class Measurements {
 public:
  Measurements(const CaseTable& cases, std::optional<double> max_slowdown_percent)
      : cases_(cases), max_slowdown_percent_(max_slowdown_percent) {}

  // For every host, in order, after `changes` has had it.
  void Add(int index, const HostPair& pair, Changes& changes);

  // Marks the hosts that slowed by more than is allowed.
  void Finish(const std::vector<std::string>& hosts, std::vector<Standing>& standings,
              v1::Report& report);

 private:
  // A host's worst GPU. Which hosts stand out is known only at the end.
  struct Candidate {
    int host;
    int gpu;  // In gpu_names_.
    double value;
    double other;  // The spread, or in a slowdown the value before.
    bool beyond_spread = false;
  };
  // One observation of one case, on one model of GPU.
  struct Metric {
    // The logarithm of how many times worse `value` is than `reference`.
    double Loss(double value, double reference) const;

    v1::Measurement message;
    int id = 0;
    Sample now;
    Sample before;
    Sample losses;
    std::vector<Candidate> worst;
    std::vector<Candidate> slowed;
  };
  struct Reading {
    int metric;
    int slot;
    const v1::Observation* observation;
  };

  std::vector<Reading> Read(const JudgedHost& host);
  void Compare(int host, int gpu, const Reading& now, const v1::Observation& before,
               Changes& changes);
  void FindOutliers(const std::vector<std::string>& hosts, Metric& metric) const;
  void FindSlowdowns(const std::vector<std::string>& hosts, std::vector<Standing>& standings,
                     Metric& metric) const;
  v1::Measurement::Straggler Describe(const std::string& host, const Candidate& candidate,
                                      double reference) const;
  double MinSlowdownPercent() const;

  const CaseTable& cases_;
  const std::optional<double> max_slowdown_percent_;
  std::deque<Metric> metrics_;
  // By case, name and model. The views are of the metric's own message.
  absl::flat_hash_map<std::tuple<int, std::string_view, std::string_view>, int> metric_places_;
  std::vector<std::string> gpu_names_;
  absl::flat_hash_map<std::string, int> gpu_places_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_MEASUREMENTS_H_
