// A run outlives its client.

#include <csignal>
#include <filesystem>

#include "tests/fleet/fleet.h"
#include "tests/support/eventually.h"

namespace hipvet::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using v1::VERDICT_CONFORMANT;

class KeptRunsTest : public FleetTest {
 protected:
  // How many jobs the daemons have between them, if no two share an id and a verdict.
  int Jobs() { return std::ranges::count(Call(Words{"runs"} + Inventory()).out, '\n') - 1; }
};

TEST_F(KeptRunsTest, ADetachedRunIsCollectedByAttach) {
  Add("a");
  Add("b", {"--inject", "wrong_data"});
  const Finished detached = Call(RunOf({kCopying, "--detach", "--label", "nightly"}));
  ASSERT_EQ(detached.exit_code, 0) << detached;
  const std::string id = detached.out.substr(0, detached.out.find('\n'));
  EXPECT_THAT(Call({"runs"}).out, ContainsRegex(id + " .* open .* nightly .* 2 to collect"));
  const Answer early = Ask({"report", id});
  EXPECT_EQ(early.exit_code, 3) << early;
  EXPECT_EQ(early.With("unfinished"), "a b");

  Command attach = Hipvet({"attach", "nightly"});
  attach.environment.pop_back();  // The run remembers its --tls-dir.
  const Finished attached = RunToEnd(attach);
  EXPECT_EQ(attached.exit_code, 1) << attached;
  EXPECT_EQ(Call({"report", id}).out, attached.out);
  EXPECT_THAT(Call({"runs"}).out, ContainsRegex("ended .* 1 nonconformant, 1 conformant"));
}

TEST_F(KeptRunsTest, AttachCarriesOnTheWavesOfAKilledClient) {
  Add("a", {"--inject", "hang"});
  Add("b");
  ASSERT_EQ(
      Call(RunOf({kCopying, "--detach", "--run-id", "holder", "--exclude-hosts", "b"})).exit_code,
      0);
  Process client(Hipvet(RunOf({kPassing, "--run-id", "killed", "--wave", "1"})));
  ASSERT_TRUE(client.WaitForOutput("a: queued"));
  client.Signal(SIGKILL);
  client.Wait();
  EXPECT_EQ(Ask({"report", "killed"}).With("unfinished"), "a b");

  const Answer cancelled = Ask({"cancel", "holder"});
  EXPECT_EQ(cancelled.exit_code, 0) << cancelled;
  EXPECT_GT(cancelled.report.counts().not_run(), 0);
  const Answer attached = Ask({"attach", "killed"});
  EXPECT_EQ(attached.exit_code, 0) << attached;
  EXPECT_EQ(attached.Hosts(VERDICT_CONFORMANT), "a b");
}

TEST_F(KeptRunsTest, ASignalCancelsTheJobsAndStillWritesTheReports) {
  Add("a", {"--inject", "hang"});
  Add("b");
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string name = std::to_string(signal);
    Process client(Hipvet(RunOf({kCopying, "--wave", "1", "--json", files_ / name})));
    ASSERT_TRUE(client.WaitForOutput("a: started"));
    client.Signal(signal);
    const Answer answer = Read({client.Wait(), client.out(), client.err()}, name);
    ASSERT_EQ(answer.exit_code, 3) << answer;
    EXPECT_EQ(answer.report.hosts(0).record().job().state(), v1::JOB_STATE_CANCELLED);
    EXPECT_EQ(answer.With("left_out"), "b");
  }
}

TEST_F(KeptRunsTest, ASecondSignalStopsWaitingForASilentHost) {
  Daemon& daemon = Add("a", {"--inject", "hang"});
  Process client(Hipvet(RunOf({kCopying, "--json", files_ / "report"})));
  ASSERT_TRUE(client.WaitForOutput("a: started"));
  daemon.process().Signal(SIGSTOP);
  ASSERT_TRUE(Eventually([&] {
    client.Signal(SIGINT);
    return !client.running();
  }));
  const Answer answer = Read({client.Wait(), client.out(), client.err()}, "report");
  EXPECT_EQ(answer.exit_code, 3) << answer;
  EXPECT_EQ(answer.With("unfinished"), "a");
}

TEST_F(KeptRunsTest, CancelStopsAnotherClientsLaterWavesToo) {
  Add("a", {"--inject", "hang"});
  Add("b");
  Process client(Hipvet(RunOf({kCopying, "--wave", "1", "--run-id", "r"})));
  ASSERT_TRUE(client.WaitForOutput("a: started"));
  EXPECT_EQ(Call({"cancel", "r"}).exit_code, 0);
  EXPECT_EQ(client.Wait(), 3);
  EXPECT_EQ(Ask({"report", "r"}).With("left_out"), "b");
  EXPECT_EQ(Jobs(), 1);
}

TEST_F(KeptRunsTest, ARunIdAttachesUnlessTheArgumentsDifferOrAHostHasChanged) {
  Daemon& daemon = Add("a", {"--simulated-driver", "1.0"});
  const Words step = {kPassing, "--run-id", "ci-7"};
  ASSERT_EQ(Vet(step).exit_code, 0);
  // With its state, and as on a fresh CI runner.
  const auto states = [&](const char* fresh) {
    return std::vector<Words>{{}, {"--state-dir", files_ / fresh}};
  };
  for (const Words& state : states("one")) {
    EXPECT_EQ(Vet(step + state + Words{"--seed", "5"}).exit_code, 2);
    EXPECT_EQ(Vet(step + state).exit_code, 0);
  }
  EXPECT_EQ(Vet(step + Words{"--expect-gpus", "1"}).exit_code, 2);
  EXPECT_THAT(Vet(step).err, HasSubstr("attaching to it, and running no job again"));
  EXPECT_EQ(Jobs(), 1);

  Restart(daemon, {"--simulated-driver", "2.0"});
  for (const Words& state : states("two")) {
    const Answer answer = Vet(step + state);
    EXPECT_EQ(answer.exit_code, 3) << answer;
    EXPECT_THAT(answer.out, HasSubstr("driver has changed from 1.0 to 2.0"));
  }
  daemon.Stop(SIGTERM);
  EXPECT_EQ(Vet(step).With("stale"), "a");
}

TEST_F(KeptRunsTest, ARetryTakesOnlyWhatDidNotConformAndMerges) {
  Daemon& good = Add("good");
  Daemon& repaired = Add("repaired", {"--inject", "wrong_data", "--simulated-driver", "1.0"});
  Daemon& late = Add("late");
  Daemon& gone = Add("gone", {"--inject", "wrong_data"});
  late.Stop(SIGTERM);
  ASSERT_EQ(Vet({kCopying, "--label", "first"}).Hosts(VERDICT_CONFORMANT), "good");

  Restart(repaired, {"--simulated-driver", "2.0"});
  late.Start();
  good.Stop(SIGTERM);
  gone.Stop(SIGTERM);
  for (const std::string& run : Words{"first", files_ / "report1.json"}) {
    const Answer answer = Ask({"run", "--retry", run});
    EXPECT_EQ(answer.exit_code, 1) << answer;
    EXPECT_EQ(answer.Hosts(VERDICT_CONFORMANT), "good repaired late");
    EXPECT_EQ(answer.With("failure_stands"), "gone");
    EXPECT_EQ(answer.With("earlier_results"), "gone good");
    EXPECT_THAT(answer.err, HasSubstr("cases on 3 hosts"));
  }
}

TEST_F(KeptRunsTest, ARetriedStepIsNotItsOwnBaseline) {
  Daemon& daemon = Add("a");
  const std::string last = files_ / "last.json";
  ASSERT_EQ(Call(RunOf({kCopying, "--json", last})).exit_code, 0);
  Restart(daemon, {"--inject", "wrong_data"});
  const Words step = RunOf(
      {kCopying, "--run-id", "ci", "--gate", "regressions", "--baseline", last, "--json", last});
  EXPECT_EQ(Call(step).exit_code, 1);
  const Finished again = Call(step);
  EXPECT_EQ(again.exit_code, 2);
  EXPECT_THAT(again.err, HasSubstr("is run ci itself"));
}

TEST_F(KeptRunsTest, OldRunsMakeRoomAloudAndOthersAreForgottenByName) {
  Add("a");
  ASSERT_EQ(Vet({kPassing, "--run-id", "old"}).exit_code, 0);
  ASSERT_EQ(Vet({kPassing, "--run-id", "baseline", "--label", "before"}).exit_code, 0);
  for (const auto& file : std::filesystem::directory_iterator(files_ / "state/runs")) {
    std::filesystem::last_write_time(file, file.last_write_time() - std::chrono::hours(2));
  }
  environment_ = {"HIPVET_KEEP_RUNS=2"};
  EXPECT_THAT(Call(RunOf({kPassing, "--run-id", "open", "--detach", "--quiet"})).err,
              ContainsRegex("forgot 1 old run .*: old\n"));

  EXPECT_THAT(Call({"forget", "before", "open"}).err, HasSubstr("attach or cancel it first"));
  ASSERT_EQ(Call({"attach", "open"}).exit_code, 0);
  EXPECT_EQ(Call({"forget", "before", "open"}).out, "forgot baseline\nforgot open\n");
  EXPECT_TRUE(std::filesystem::is_empty(files_ / "state/runs"));
}

TEST_F(KeptRunsTest, ABaselineIsAnIdALabelOrAReport) {
  Daemon& daemon = Add("a", {"--simulated-driver", "1.0"});
  Add("always_bad", {"--inject", "wrong_data"});
  ASSERT_EQ(Vet({kCopying, "--run-id", "one", "--label", "nightly"}).exit_code, 1);
  EXPECT_EQ(Vet({kCopying, "--baseline", "one", "--gate", "regressions"}).exit_code, 0);
  EXPECT_EQ(Call({"report", "one", "--min-conformant", "50"}).exit_code, 0);

  Restart(daemon, {"--simulated-driver", "2.0", "--inject", "wrong_data"});
  const Answer after = Vet({kCopying, "--run-id", "two", "--label", "nightly", "--baseline",
                            "nightly", "--gate", "regressions", "--junit", files_ / "junit",
                            "--markdown", files_ / "markdown", "--html", files_ / "html"});
  EXPECT_EQ(after.exit_code, 1) << after;
  EXPECT_EQ(after.report.diff().baseline_id(), "one");
  for (const char* name : {"junit", "markdown", "html"}) {
    EXPECT_THAT(files_.Read(name), HasSubstr(kCopying));
  }
  for (const std::string& before : Words{"one", "nightly", files_ / "report1.json"}) {
    const Answer diff = Ask({"diff", before, "two"});
    ASSERT_EQ(diff.exit_code, 1) << diff;
    EXPECT_THAT(diff.report.diff().changes(0).hosts(), ::testing::ElementsAre("a"));
  }
  EXPECT_EQ(Call({"diff", "two", "one"}).exit_code, 0);
}

}  // namespace
}  // namespace hipvet::test
