// Many real daemons at once, with every kind of trouble among them.

#include <csignal>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/fleet/fleet.h"
#include "tests/support/eventually.h"

namespace hipvet::test {
namespace {

using LargeFleetTest = FleetTest;

TEST_F(LargeFleetTest, NamesExactlyTheRightHosts) {
  const int daemons = LongRun() ? 100 : 10;
  std::map<std::string, Words> names;
  std::vector<Daemon*> restarting;
  for (int i = 0; i < daemons; ++i) {
    const std::string name = absl::StrFormat("gpu%03d", i);
    std::string role = "good";
    if (i % 25 == 1) {
      role = "failing";
      Add(name, {"--inject", "wrong_data"});
    } else if (i % 25 == 3) {
      role = "crashing";
      Add(name, {"--inject", "crash"});
    } else if (i % 25 == 5) {
      role = "hanging";
      Add(name, {"--inject", "hang", "--deadline-scale", LongRun() ? "1" : "0.15"});
    } else if (i % 25 == 7) {
      role = "restarting";
      restarting.push_back(&Add(name, {"--inject", "hang"}));
      AddAbsent(name + "x");
      names["absent"].push_back(name + "x");
    } else {
      Add(name);
    }
    names[role].push_back(name);
  }

  Process client(Hipvet(RunOf({kCopying, "--fail-fast", "--reconnect-timeout", "2m", "--events",
                               files_ / "events", "--json", files_ / "report"})));
  ASSERT_TRUE(WaitUntilStarted("events", daemons)) << client.err();
  for (Daemon* daemon : restarting) {
    daemon->Stop(SIGKILL);
    daemon->Start();
  }
  const Answer answer = Read({client.Wait(), client.out(), client.err()}, "report");

  const auto expected = [&](const char* role) { return absl::StrJoin(names[role], " "); };
  std::map<v1::Outcome, Words> failing;
  for (const v1::HostSummary& host : answer.report.hosts()) {
    if (host.counts().fail() > 0) failing[v1::OUTCOME_FAIL].push_back(host.name());
    if (host.counts().crash() > 0) failing[v1::OUTCOME_CRASH].push_back(host.name());
    if (host.counts().timeout() > 0) failing[v1::OUTCOME_TIMEOUT].push_back(host.name());
  }
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_EQ(answer.Hosts(v1::VERDICT_CONFORMANT), expected("good"));
  EXPECT_EQ(failing[v1::OUTCOME_FAIL], names["failing"]);
  EXPECT_EQ(failing[v1::OUTCOME_CRASH], names["crashing"]);
  EXPECT_EQ(failing[v1::OUTCOME_TIMEOUT], names["hanging"]);
  EXPECT_EQ(answer.With("interrupted"), expected("restarting"));
  EXPECT_EQ(answer.With("unreachable"), expected("absent"));
  EXPECT_EQ(answer.report.host_counts().inconclusive(), 2 * restarting.size());
}

}  // namespace
}  // namespace hipvet::test
