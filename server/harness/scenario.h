// What a scenario's file includes. docs/adding-a-scenario.md shows how to use it.
#ifndef HIPVET_SERVER_HARNESS_SCENARIO_H_
#define HIPVET_SERVER_HARNESS_SCENARIO_H_

#include <string>
#include <vector>

#include "server/harness/trial.h"  // IWYU pragma: export

// SCENARIO("area/name", "The rule.", .source = ..., other Traits) { a body that uses `t` }
#define SCENARIO(name, rule, ...) HIPVET_SCENARIO(__LINE__, name, rule, __VA_ARGS__)
#define HIPVET_SCENARIO(line, ...) HIPVET_SCENARIO_AT(line, __VA_ARGS__)
#define HIPVET_SCENARIO_AT(line, name, rule, ...)                                             \
  absl::Status Scenario##line(Trial& t);                                                      \
  const bool kRegistered##line = Register({name, rule, Traits{__VA_ARGS__}, Scenario##line}); \
  absl::Status Scenario##line([[maybe_unused]] Trial& t)

namespace hipvet {

// As v1::Scope describes them.
enum class Scope { kGpu, kHost, kGpuAlone, kWorker };

struct Traits {
  std::string_view source;  // Where HIP promises the rule.
  std::vector<std::reference_wrapper<const Axis>> over;
  Scope scope = Scope::kGpu;
  Suite suite = Suite::kQuick;  // A choice may put a case in a larger one.
  size_t gpus = 1;              // The fewest that can show the rule.
  std::vector<Capability> needs;
  bool measurement = false;
  bool open_ended = false;
};

struct Scenario {
  std::string_view name;
  std::string_view rule;
  Traits traits;
  absl::Status (*body)(Trial&);
};

struct Case {
  std::string name;
  const Scenario* scenario;
  std::vector<size_t> choices;  // One for each of the scenario's parameters.
  Suite suite;
};

bool Register(Scenario scenario);

// By area, then by scenario, then by choices.
const std::vector<Case>& AllCases();

// Null if there is none of that name.
const Case* FindCase(std::string_view name);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_SCENARIO_H_
