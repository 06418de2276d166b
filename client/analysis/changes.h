#ifndef HIPVET_CLIENT_ANALYSIS_CHANGES_H_
#define HIPVET_CLIENT_ANALYSIS_CHANGES_H_

#include <string>
#include <vector>

#include "client/analysis/gate.h"
#include "client/analysis/grouping.h"
#include "client/analysis/host_pair.h"
#include "hipvet/v1/report.pb.h"

namespace hipvet {

// Groups what differs from the baseline.
class Changes {
 public:
  explicit Changes(const CaseTable& cases) : cases_(cases) {}

  // For every host, in order.
  Standing Add(int index, const HostPair& pair);

  // An observation of the host that was added last is different.
  void AddObserved(int id, std::string_view name, std::string_view before, std::string_view now);

  void Finish(const std::vector<std::string>& hosts, v1::Diff& diff);

 private:
  using ChangeGroup = Group<v1::Change>;

  ChangeGroup& Note(v1::Change::Kind kind, std::string_view subject, std::string_view detail,
                    bool waived = false);
  void CompareFacts(const HostPair& pair);
  void CompareCases(const HostPair& pair);
  void CompareFindings(const HostPair& pair);

  const CaseTable& cases_;
  Groups<ChangeGroup> changes_;
  Groups<Group<v1::FactChange>> fact_changes_;
  std::vector<std::vector<const v1::FactChange*>> fact_changes_of_host_;
  int compared_ = 0;
  // Of the host that is being added.
  int host_ = 0;
  Standing standing_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_CHANGES_H_
