#ifndef HIPVET_CLIENT_ANALYSIS_DRIFT_H_
#define HIPVET_CLIENT_ANALYSIS_DRIFT_H_

#include <map>
#include <string>
#include <vector>

#include "client/analysis/grouping.h"
#include "client/analysis/judged_host.h"

namespace hipvet {

// Collects which hosts run which versions.
class Drift {
 public:
  void Add(int index, const JudgedHost& host);
  void Finish(const std::vector<std::string>& hosts, v1::Report& report);

 private:
  // By fact, and for firmware by model, then by value.
  std::map<std::pair<Fact, std::string>, Groups<Group<v1::Fact::Value>>> values_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_DRIFT_H_
