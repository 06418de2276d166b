#ifndef HIPVET_CLIENT_ANALYSIS_LEADS_H_
#define HIPVET_CLIENT_ANALYSIS_LEADS_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/analysis/judged_host.h"

namespace hipvet {

// Remembers what each host runs and which cases it passed, to say what failing hosts have in
// common.
class Leads {
 public:
  // For every host, in order.
  void Add(const JudgedHost& host, int cases);

  // The fact that best tells the `failing` hosts from those that passed case `id`. Every host
  // must have been added.
  std::optional<v1::FailureGroup::Lead> Find(const std::vector<int>& failing, int id);

 private:
  static constexpr int kFacts = kModel + 1;

  // Most hosts are alike, so each distinct value is kept once.
  template <typename Value>
  struct Distinct {
    int Add(const Value& value) {
      const auto [place, is_new] = places.try_emplace(value, values.size());
      if (is_new) values.push_back(value);
      return place->second;
    }
    std::vector<Value> values;
    absl::flat_hash_map<Value, int> places;
  };
  struct Host {
    std::array<int, kFacts> facts;
    int passes;
  };

  // How many of some hosts have each value of each fact.
  struct Census {
    void Add(const Host& host, int weight);

    int hosts = 0;
    std::array<std::vector<int>, kFacts> with;
  };

  Census EmptyCensus() const;
  const Census& Passing(int id);

  std::array<Distinct<std::string>, kFacts> facts_;
  Distinct<std::vector<bool>> passes_;
  std::vector<Host> hosts_;
  absl::flat_hash_map<int, Census> passing_;  // By case, which many groups may share.
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_LEADS_H_
