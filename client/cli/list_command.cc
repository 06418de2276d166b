// list and hosts.

#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/setup.h"
#include "client/fleet/new_run.h"
#include "client/inventory/fold.h"
#include "common/selector.h"
#include "common/status_macros.h"

namespace hipvet {

absl::StatusOr<int> ListCommand(const Options& options) {
  ASSIGN_OR_RETURN(const v1::RunPlan resolved, ResolveRunPlan(options.spec.selection()));
  std::string text;
  if (options.explain) {
    for (const v1::Scenario& scenario : resolved.scenarios()) {
      absl::StrAppend(&text, text.empty() ? "" : "\n", scenario.name(),
                      "\n  rule:   ", scenario.rule(), "\n  source: ", scenario.source(), "\n");
      for (const v1::Case& c : resolved.plan().cases()) {
        if (ScenarioOf(c.name()) == scenario.name()) absl::StrAppend(&text, "  ", c.name(), "\n");
      }
    }
  } else {
    for (const v1::Case& c : resolved.plan().cases()) absl::StrAppend(&text, c.name(), "\n");
  }
  std::cout << text;
  return 0;
}

absl::StatusOr<int> HostsCommand(const Options& options) {
  ASSIGN_OR_RETURN(const std::vector<InventoryHost> hosts, NamedHosts(options));
  std::vector<std::string_view> names;
  names.reserve(hosts.size());
  for (const InventoryHost& host : hosts) names.emplace_back(host.name);
  std::cout << (options.fold ? FoldHosts(names) : absl::StrJoin(names, "\n")) << "\n";
  return 0;
}

}  // namespace hipvet
