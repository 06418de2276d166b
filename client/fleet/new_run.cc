#include "client/fleet/new_run.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "client/analysis/analysis.h"
#include "client/fleet/record.h"
#include "common/catalog.h"
#include "common/plan.h"
#include "common/selector.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "google/protobuf/util/time_util.h"

namespace hipvet {
namespace {

absl::Status Inherit(const NewRun& run, RunFile& file) {
  for (const v1::RunPlan& plan : run.retried->plans()) RETURN_IF_ERROR(file.AddPlan(plan));
  for (size_t position = 0; position < run.hosts.size(); ++position) {
    v1::HostRecord record;
    RETURN_IF_ERROR(run.retried->ReadHost(position, record));
    const v1::Verdict verdict = run.retried_verdicts[position];
    RETURN_IF_ERROR(verdict == v1::VERDICT_CONFORMANT
                        ? file.Save(position, Summarize(record, file.run().id(), verdict), record)
                        : file.SaveEarlier(position, record));
  }
  return absl::OkStatus();
}

// These messages have no maps, so equal ones have equal bytes.
bool Differ(const google::protobuf::MessageLite& a, const google::protobuf::MessageLite& b) {
  return a.SerializeAsString() != b.SerializeAsString();
}

std::vector<std::pair<std::string_view, std::string_view>> Sorted(
    const std::vector<v1::StoredHost>& hosts) {
  std::vector<std::pair<std::string_view, std::string_view>> sorted;
  sorted.reserve(hosts.size());
  for (const v1::StoredHost& host : hosts) sorted.emplace_back(host.name(), host.address());
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace

std::vector<v1::StoredHost> ToStored(const std::vector<InventoryHost>& hosts) {
  std::vector<v1::StoredHost> stored(hosts.size());
  for (size_t i = 0; i < hosts.size(); ++i) {
    stored[i].set_name(hosts[i].name);
    stored[i].set_address(hosts[i].Address());
  }
  return stored;
}

std::vector<v1::StoredHost> LocalHost() {
  return ToStored({{.name = "localhost", .host = "localhost"}});
}

absl::StatusOr<v1::RunPlan> ResolveRunPlan(const v1::Selection& selection) {
  v1::RunPlan resolved;
  ASSIGN_OR_RETURN(*resolved.mutable_plan(), ResolvePlan(BuiltInCatalog(), selection));
  absl::flat_hash_set<std::string_view> scenarios;
  for (const v1::Case& c : resolved.plan().cases()) scenarios.insert(ScenarioOf(c.name()));
  for (const v1::Scenario& scenario : BuiltInCatalog().scenarios()) {
    if (scenarios.contains(scenario.name())) *resolved.add_scenarios() = scenario;
  }
  return resolved;
}

absl::Status Complete(NewRun& run, const std::vector<Waiver>& waivers) {
  v1::Run& header = *run.header.mutable_run();
  ASSIGN_OR_RETURN(run.plan, ResolveRunPlan(header.spec().selection()));
  *header.mutable_start_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  header.set_hipvet_version(kVersion);
  run.header.set_plan_hash(run.plan.plan().hash());
  if (run.retried == nullptr) return absl::OkStatus();

  run.hosts.resize(run.retried->hosts().size());
  for (size_t position = 0; position < run.hosts.size(); ++position) {
    v1::HostRecord record;
    RETURN_IF_ERROR(run.retried->ReadHost(position, record));
    run.hosts[position].set_name(record.name());
    run.hosts[position].set_address(record.address());
    const v1::RunPlan* plan = FindPlan(run.retried->plans(), record.job().plan_hash());
    run.retried_verdicts.push_back(JudgeHost(header, plan, record, waivers));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<RunFile>> CreateRun(const std::string& path, const NewRun& run) {
  return RunFile::Create(path, run.header, run.hosts, [&](RunFile& file) -> absl::Status {
    RETURN_IF_ERROR(file.AddPlan(run.plan));
    return run.retried == nullptr ? absl::OkStatus() : Inherit(run, file);
  });
}

std::string DescribeDifference(const RunFile& stored, const NewRun& asked) {
  const v1::Run& run = asked.header.run();
  if (stored.header().retry_of() != asked.header.retry_of()) return "another --retry";
  if (Sorted(stored.hosts()) != Sorted(asked.hosts)) return "other hosts";
  if (!std::ranges::equal(stored.run().local_flags(), run.local_flags())) return "another runtime";
  if (Differ(stored.run().spec().selection(), run.spec().selection())) return "other cases";
  if (Differ(stored.run().spec(), run.spec())) return "other options for its jobs";
  if (Differ(stored.run().expectations(), run.expectations())) return "other expectations";
  if (Differ(stored.header().staging(), asked.header.staging())) return "other stages";
  return "";
}

}  // namespace hipvet
