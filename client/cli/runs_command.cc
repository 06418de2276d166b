#include <algorithm>
#include <iostream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/commands.h"
#include "client/cli/setup.h"
#include "client/cli/text.h"
#include "client/fleet/survey.h"
#include "client/fleet/trouble.h"
#include "client/inventory/fold.h"
#include "client/report/safe_text.h"
#include "client/store/store.h"
#include "common/status_macros.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

using Row = std::vector<std::string>;

std::string Word(std::string_view enumerator, std::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(enumerator, prefix));
}

std::string Cases(const v1::Selection& selection) {
  if (!selection.selectors().empty()) return absl::StrJoin(selection.selectors(), " ");
  return Word(v1::Suite_Name(std::max(selection.suite(), v1::SUITE_QUICK)), "SUITE_");
}

absl::StatusOr<Row> RowOf(const std::string& id, RunFile& file) {
  std::map<v1::Verdict, int, std::greater<>> verdicts;
  for (const size_t position : file.DistinctHosts()) ++verdicts[file.hosts()[position].verdict()];
  Row counts;
  for (const auto& [verdict, count] : verdicts) {
    counts.push_back(absl::StrCat(
        count, " ", verdict == v1::VERDICT_UNSPECIFIED ? "to collect" : Name(verdict)));
  }
  ASSIGN_OR_RETURN(const bool cancelled, file.CancelRequested());
  const v1::Run& run = file.run();
  const char* const state = cancelled ? "cancelled" : run.has_end_time() ? "ended" : "open";
  return Row{id,
             LocalTime(run.start_time().seconds()),
             state,
             run.spec().label(),
             Cases(run.spec().selection()),
             absl::StrJoin(counts, ", ")};
}

absl::StatusOr<int> ListKeptRuns(const Options& options) {
  ASSIGN_OR_RETURN(const Store store, StoreOf(options));
  Store::Listing listing = store.List();
  std::vector<Row> rows = {{"RUN", "STARTED", "STATE", "LABEL", "CASES", "HOSTS"}};
  for (size_t i = 0; i < std::min<size_t>(listing.runs.size(), options.limit); ++i) {
    const auto file = RunFile::Open(store.PathOf(listing.runs[i].file.id));
    const absl::StatusOr<Row> row =
        file.ok() ? RowOf(listing.runs[i].file.id, **file) : file.status();
    row.ok() ? rows.push_back(*row)
             : listing.unreadable.push_back({listing.runs[i].file, row.status()});
  }
  std::cout << Table(std::move(rows));
  if (listing.runs.size() > options.limit) {
    std::cerr << listing.runs.size() - options.limit << " more; --limit shows them\n";
  }
  for (const auto& [file, error] : listing.unreadable) {
    std::cerr << "hipvet: " << SafeText(error.message()) << "\n";
  }
  return 0;
}

absl::StatusOr<int> ListDaemonsJobs(const Options& options) {
  ASSIGN_OR_RETURN(const std::vector<InventoryHost> hosts, NamedHosts(options));
  ASSIGN_OR_RETURN(const Network network, MakeNetwork(options, hosts));
  struct Group {
    int64_t created = INT64_MAX;
    std::vector<std::string_view> hosts;
  };
  std::map<Row, Group> groups;
  std::map<std::string, std::vector<std::string_view>> missed;
  ListJobsOfHosts(network, hosts, options.limit, [&](size_t index, const auto& listed) {
    if (!listed.ok())
      return missed[Explain(listed.status()).message()].push_back(hosts[index].name);
    for (const v1::Job& job : listed->jobs()) {
      Group& group = groups[{job.id(), Word(v1::JobState_Name(job.state()), "JOB_STATE_"),
                             std::string(job.verdict() ? Name(job.verdict()) : ""), job.requester(),
                             job.spec().label(), Cases(job.spec().selection())}];
      group.created = std::min(group.created, job.create_time().seconds());
      group.hosts.push_back(hosts[index].name);
    }
  });
  std::vector<Row> rows;
  for (const auto& [cells, group] : groups) {
    Row& row = rows.emplace_back(cells);
    row.insert(row.begin() + 1, LocalTime(group.created));
    row.push_back(FoldHosts(group.hosts));
  }
  std::ranges::stable_sort(rows, std::greater<>(), [](const Row& row) { return row[1]; });
  rows.insert(rows.begin(),
              {"RUN", "STARTED", "STATE", "VERDICT", "BY", "LABEL", "CASES", "HOSTS"});
  std::cout << Table(std::move(rows));
  for (const auto& [why, names] : missed)
    std::cout << SafeText(FoldHosts(names) + ": " + why) << "\n";
  return missed.empty() ? kExitConformant : kExitInconclusive;
}

}  // namespace

absl::StatusOr<int> RunsCommand(const Options& options) {
  return options.names_hosts() ? ListDaemonsJobs(options) : ListKeptRuns(options);
}

}  // namespace hipvet
