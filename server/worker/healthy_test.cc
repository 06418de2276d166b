// No scenario raises a false alarm on a healthy simulated host, of any size or release.
#include <set>

#include "absl/strings/match.h"
#include "common/catalog.h"
#include "common/selector.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/worker/test_worker.h"

namespace hipvet::test {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// No release has it, and it crashes when named.
constexpr char kAlwaysBroken[] = "stream/wait_legacy_event";

// Returns the other scenarios that had an unsupported case. The cases of streams with a
// compute-unit mask are spread over many scenarios, and count as one, "cu_mask".
std::set<std::string> ExpectHealthy(const Outcomes& outcomes) {
  std::set<std::string> unsupported;
  for (const auto& [name, result] : outcomes.by_case) {
    if (result.outcome() == v1::OUTCOME_UNSUPPORTED) {
      unsupported.emplace(
          absl::StrContains(result.reason(), "compute-unit mask") ? "cu_mask" : ScenarioOf(name));
    } else {
      EXPECT_EQ(result.outcome(), v1::OUTCOME_PASS) << name << ": " << result.DebugString();
    }
  }
  EXPECT_FALSE(outcomes.fault_fired);
  unsupported.erase(kAlwaysBroken);
  return unsupported;
}

// Naming a scenario reaches it even if it is in no suite, or only in the soak suite.
std::vector<std::string> EveryScenario() {
  std::vector<std::string> names;
  for (const v1::Scenario& scenario : BuiltInCatalog().scenarios())
    names.emplace_back(scenario.name());
  std::erase(names, kAlwaysBroken);
  return names;
}

TEST(Healthy, OneGpuLacksOnlyASecond) {
  const Outcomes outcomes = RunCases({.gpus = 1}, EveryScenario());
  EXPECT_THAT(ExpectHealthy(outcomes), testing::Contains("memcpy/peer"));
  EXPECT_THAT(outcomes.With(v1::OUTCOME_UNSUPPORTED), Each(HasSubstr("needs a second GPU")));
}

TEST(Healthy, TwoGpusPassEveryCaseOfTheStandardSuite) {
  EXPECT_THAT(ExpectHealthy(RunCases({.gpus = 2}, EveryScenario(), v1::SUITE_STANDARD)), IsEmpty());
}

TEST(Healthy, FourGpusPassEveryScenario) {
  EXPECT_THAT(ExpectHealthy(RunCases({.gpus = 4, .wave_size = 32}, EveryScenario())), IsEmpty());
}

TEST(Healthy, ACaseThatShrinksSaysSo) {
  const Outcomes outcomes = RunCases({}, {"memcpy/huge:with=device"});
  EXPECT_THAT(outcomes.by_case.at("memcpy/huge:with=device").reason(),
              HasSubstr("shrunk from 4096 MiB to 9 MiB"));
}

TEST(Healthy, MasksAndSerialisingVariablesAreNoFault) {
  const Outcomes outcomes = RunCases(
      {.gpus = 2, .variables = {{"HIP_VISIBLE_DEVICES", "1,0"}, {"HIP_LAUNCH_BLOCKING", "1"}}},
      {"device/visibility", "device/visibility_nested", "stream/query"});
  EXPECT_THAT(ExpectHealthy(outcomes),
              testing::ElementsAre("device/visibility_nested", "stream/query"));
}

struct Release {
  std::string version;
  std::set<std::string> lacks;  // Beyond what the next release lacks.
};

// The simulator misbehaves as each release does, so a case that is not gated fails here. The list
// also fails if a case is gated on a release that can run it.
TEST(Healthy, EachReleaseLacksExactlyWhatItShould) {
  const std::set<std::string> legacy = {"stream/device_synchronize",
                                        "stream/event_query",
                                        "stream/event_synchronize",
                                        "stream/host_function",
                                        "stream/implicit_order",
                                        "stream/order",
                                        "stream/query",
                                        "stream/every_call",
                                        "stream/every_registered_call",
                                        "stream/synchronize",
                                        "stream/wait_event"};
  const std::set<std::string> valid_devices = {
      "device/valid_against_set", "device/valid_bad_arguments", "device/valid_in_turn",
      "device/valid_length",      "device/valid_order",         "device/valid_peer_copy",
      "device/valid_processes",   "device/valid_threads",       "groups/nested_tiles"};
  const Release newest_first[] = {{"7.15", {}},
                                  {"7.13", {"groups/scan", "groups/reduce", "cu_mask"}},
                                  {"7.1", {"groups/memcpy_async", "groups/memcpy_async_alignment"}},
                                  {"7.0", valid_devices},
                                  {"6.3.42134", {"device/last_error_stays"}},
                                  {"6.3.42131", legacy},
                                  {"6.0", {"groups/votes"}}};
  const std::vector<std::string> areas = {"stream", "device", "groups", "memcpy/bad_arguments"};
  std::set<std::string> lacking;
  for (const auto& [version, lacks] : newest_first) {
    lacking.insert(lacks.begin(), lacks.end());
    if (version == "7.0") lacking.erase("cu_mask");
    EXPECT_EQ(ExpectHealthy(RunCases({2, version, 32}, areas)), lacking) << version;
    std::set<std::string> in_wave64 = lacking;
    if (version.starts_with("6")) in_wave64.insert("groups/coalesced_tiles");
    EXPECT_EQ(ExpectHealthy(RunCases({2, version, 64}, areas)), in_wave64) << version;
  }
  EXPECT_THAT(ExpectHealthy(RunCases({2, "7.17"}, areas)),
              testing::ElementsAre("stream/priority_range", "stream/sync_orders"));
}

TEST(Healthy, ASpeedThatTheHostBoundsClaimsNoFalsePrecision) {
  const std::string name = "memcpy/bandwidth:route=pageable_to_device";
  const v1::Result result = RunCases({}, {name}, v1::SUITE_STANDARD).by_case.at(name);
  int speeds = 0;
  for (const v1::Observation& observation : result.observations()) {
    if (observation.unit() != "GB/s") continue;
    EXPECT_GE(observation.spread(), 0.33 * observation.number());
    ++speeds;
  }
  EXPECT_EQ(speeds, 2);
}

TEST(Healthy, AKnownDefectFailsOnceItIsNamed) {
  EXPECT_EQ(RunCases({}, {kAlwaysBroken}).With(v1::OUTCOME_CRASH).size(), 1);
  EXPECT_EQ(RunCases({.release = "6.4"}, {"groups/coalesced_tiles"}).With(v1::OUTCOME_FAIL).size(),
            1);
  EXPECT_EQ(RunCases({.release = "7.2"}, {"stream/flags"}).With(v1::OUTCOME_CRASH).size(), 1);
  EXPECT_EQ(RunCases({.release = "7.14"}, {"groups/reduce"}).With(v1::OUTCOME_FAIL).size(), 2);
}

}  // namespace
}  // namespace hipvet::test
