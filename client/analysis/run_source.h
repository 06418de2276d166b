#ifndef HIPVET_CLIENT_ANALYSIS_RUN_SOURCE_H_
#define HIPVET_CLIENT_ANALYSIS_RUN_SOURCE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "hipvet/v1/run.pb.h"

namespace hipvet {

// A run, read one host at a time so that a fleet's results are never all in memory.
class RunSource {
 public:
  virtual ~RunSource() = default;

  virtual const v1::Run& run() const = 0;

  // Every plan that a host's job names by its hash.
  virtual const std::vector<v1::RunPlan>& plans() const = 0;

  // The name of every host that was asked for, reached or not, in the inventory's order.
  virtual const std::vector<std::string>& hosts() const = 0;

  // Fills the empty `record`, which may be on an arena, for `hosts()[index]`. Hosts are read in
  // any order, and more than once.
  virtual absl::Status ReadHost(size_t index, v1::HostRecord& record) = 0;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_RUN_SOURCE_H_
