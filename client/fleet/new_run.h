#ifndef HIPVET_CLIENT_FLEET_NEW_RUN_H_
#define HIPVET_CLIENT_FLEET_NEW_RUN_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/analysis/run_source.h"
#include "client/analysis/waivers.h"
#include "client/inventory/host.h"
#include "client/store/run_file.h"

namespace hipvet {

// A run that is yet to be written down.
struct NewRun {
  v1::StoredRun header;
  std::vector<v1::StoredHost> hosts;
  // With a retry, the hosts are this run's, and those that conformed keep their records.
  RunSource* retried = nullptr;

  // Set by Complete().
  v1::RunPlan plan;
  std::vector<v1::Verdict> retried_verdicts;
};

std::vector<v1::StoredHost> ToStored(const std::vector<InventoryHost>& hosts);

// The one host of a `--local` run.
std::vector<v1::StoredHost> LocalHost();

// What this release's daemons make of `selection`.
absl::StatusOr<v1::RunPlan> ResolveRunPlan(const v1::Selection& selection);

// Adds the plan, the start time, the release, and a retry's hosts.
absl::Status Complete(NewRun& run, const std::vector<Waiver>& waivers = {});

// As RunFile::Create, for a run that is complete.
absl::StatusOr<std::unique_ptr<RunFile>> CreateRun(const std::string& path, const NewRun& run);

// What differs between a stored run and one that was asked for under its id. Empty if nothing does.
std::string DescribeDifference(const RunFile& stored, const NewRun& asked);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_NEW_RUN_H_
