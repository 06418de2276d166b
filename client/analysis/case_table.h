#ifndef HIPVET_CLIENT_ANALYSIS_CASE_TABLE_H_
#define HIPVET_CLIENT_ANALYSIS_CASE_TABLE_H_

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/analysis/waivers.h"
#include "hipvet/v1/run.pb.h"

namespace hipvet {

// Gives each case one number, whichever plans and runs have it. The plans and waivers must outlive
// it.
class CaseTable {
 public:
  struct Case {
    std::string_view name() const { return planned->name(); }

    const v1::Case* planned = nullptr;
    const v1::Scenario* scenario = nullptr;  // Never null.
    int area = 0;
    std::vector<int> waivers;  // Those in force whose selectors match.
  };
  struct Plan {
    const v1::Plan* plan = nullptr;
    std::vector<int> ids;  // By index in the plan.
  };

  explicit CaseTable(const std::vector<Waiver>& waivers) : waivers_(waivers) {}

  void Add(const v1::RunPlan& plan);

  // An empty plan if there is no such hash.
  const Plan& FindPlan(std::string_view hash) const;

  const Case& operator[](int id) const { return cases_[id]; }
  int size() const { return static_cast<int>(cases_.size()); }
  const std::vector<std::string_view>& areas() const { return areas_; }
  const std::vector<Waiver>& waivers() const { return waivers_; }

 private:
  const std::vector<Waiver>& waivers_;
  std::vector<Case> cases_;
  std::vector<std::string_view> areas_;
  absl::flat_hash_map<std::string_view, int> ids_;
  absl::flat_hash_map<std::string_view, Plan> plans_;
  Plan no_plan_{.plan = &v1::Plan::default_instance()};
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_CASE_TABLE_H_
