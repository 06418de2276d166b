#ifndef HIPVET_CLIENT_ANALYSIS_TROUBLES_H_
#define HIPVET_CLIENT_ANALYSIS_TROUBLES_H_

#include <string>
#include <vector>

#include "client/analysis/grouping.h"
#include "client/analysis/host_pair.h"
#include "client/analysis/leads.h"
#include "hipvet/v1/report.pb.h"

namespace hipvet {

// Groups all that is not a plain pass: failures, other outcomes and findings.
class Troubles {
 public:
  Troubles(const v1::Run& run, const CaseTable& cases) : run_(run), cases_(cases) {}

  // For every host, in order.
  void Add(int index, const HostPair& pair);

  void Finish(const std::vector<std::string>& hosts, v1::Report& report);

 private:
  struct Failures : Group<v1::FailureGroup> {
    int example_case = 0;
    int last_regressed_host = -1;
  };

  void AddFailure(int index, const HostPair& pair, const v1::Result& result, int id);
  void AddReason(int index, const JudgedHost& host, const v1::Result& result);
  std::string_view WaiverReason(int waiver) const;

  const v1::Run& run_;
  const CaseTable& cases_;
  Groups<Failures> failures_;
  Groups<Group<v1::ReasonGroup>> reasons_;
  Groups<Group<v1::FindingGroup>> findings_;
  Leads leads_;
  std::string key_;  // Reused, since there are millions.
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_TROUBLES_H_
