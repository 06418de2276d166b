// Writes the catalogue to standard output, at build time.
#include <iostream>

#include "hipvet/v1/catalog.pb.h"
#include "server/harness/scenario.h"
#include "server/hip/faults/fault.h"

namespace hipvet {
namespace {

constexpr v1::Scope kScopes[] = {v1::SCOPE_GPU, v1::SCOPE_HOST, v1::SCOPE_GPU_ALONE,
                                 v1::SCOPE_WORKER};

struct SuiteFacts {
  v1::Suite suite;
  // Hundreds of times what its slowest case takes, since a timeout condemns a host.
  int deadline_seconds;
};
constexpr SuiteFacts kSuites[] = {{v1::SUITE_QUICK, 20},
                                  {v1::SUITE_STANDARD, 180},
                                  {v1::SUITE_SOAK, 1800},
                                  {v1::SUITE_UNSPECIFIED, 60}};

// A case may first have to compile its kernels, or to wake every GPU of the host.
constexpr int kOpeningSeconds = 60;

v1::Catalog MakeCatalog() {
  v1::Catalog catalog;
  const Scenario* previous = nullptr;
  for (const Case& each : AllCases()) {
    const Scenario& scenario = *each.scenario;
    if (std::exchange(previous, &scenario) != &scenario) {
      v1::Scenario& described = *catalog.add_scenarios();
      described.set_name(scenario.name);
      described.set_rule(scenario.rule);
      described.set_source(scenario.traits.source);
    }
    const SuiteFacts& suite = kSuites[static_cast<int>(each.suite)];
    const bool opens = scenario.traits.scope != Scope::kGpu || scenario.name.starts_with("groups/");
    v1::Case& listed = *catalog.add_cases();
    listed.set_name(each.name);
    listed.set_scope(kScopes[static_cast<int>(scenario.traits.scope)]);
    listed.set_suite(suite.suite);
    listed.set_deadline_seconds(std::max(suite.deadline_seconds, opens ? kOpeningSeconds : 0));
    listed.set_measurement(scenario.traits.measurement);
    listed.set_open_ended(scenario.traits.open_ended);
  }
  for (const faults::Fault& fault : faults::AllFaults()) {
    v1::Fault& listed = *catalog.add_faults();
    listed.set_name(fault.name);
    listed.set_description(fault.description);
    listed.set_min_gpus(fault.traits.gpus);
    listed.set_suite(fault.traits.needs_standard ? v1::SUITE_STANDARD : v1::SUITE_QUICK);
    listed.set_simulator_only(fault.traits.simulator_only);
    listed.set_hidden_by(fault.traits.hidden_by);
  }
  return catalog;
}

}  // namespace
}  // namespace hipvet

int main() { return hipvet::MakeCatalog().SerializeToOstream(&std::cout) ? 0 : 1; }
