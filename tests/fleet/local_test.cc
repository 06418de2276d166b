// hipvet on one machine: outcomes, exit codes, outputs and mistakes.

#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/report/message_json.h"
#include "common/catalog.h"
#include "tests/fleet/fleet.h"
#include "tests/support/eventually.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class LocalTest : public FleetTest {
 protected:
  LocalTest() { environment_ = {"TMPDIR=" + temporary_.path().native()}; }

  static Words Local(const Words& arguments, const char* scale = "20") {
    return Words{"run", "--local", "--runtime", "simulated", "--deadline-scale", scale} + arguments;
  }
  bool LeftNothing() const { return std::filesystem::is_empty(temporary_.path()); }

  TempDir temporary_;
};

TEST_F(LocalTest, AHealthyRuntimeConformsAndIsSaidToBeSimulated) {
  const Answer answer = Ask(Local({kPassing, kCopying, "--simulated-gpus", "2"}));
  EXPECT_EQ(answer.exit_code, 0) << answer;
  EXPECT_GT(answer.report.counts().pass(), 0);
  EXPECT_EQ(answer.report.hosts(0).gpus(), 2);
  EXPECT_THAT(answer.out, HasSubstr("Simulated: no real GPU"));
  EXPECT_THAT(answer.out + answer.err, Not(HasSubstr("\x1b")));
  EXPECT_TRUE(LeftNothing());
}

TEST_F(LocalTest, WrongDataFailsWithEvidenceAndACommandThatReproducesIt) {
  const Answer answer = Ask(Local({kCopying, "--inject", "wrong_data"}));
  EXPECT_EQ(answer.exit_code, 1) << answer;
  ASSERT_GT(answer.report.failures_size(), 0);
  const v1::FailureGroup& failure = answer.report.failures(0);
  EXPECT_EQ(failure.outcome(), v1::OUTCOME_FAIL);
  EXPECT_GT(failure.example().evidence().damage().wrong_bytes(), 0);
  EXPECT_THAT(answer.out, HasSubstr(failure.reproduce()));
  EXPECT_THAT(answer.err, HasSubstr("localhost: fail memcpy/round_trip"));

  Command again = Hipvet({});
  again.arguments = {"sh", "-c", "install/bin/" + failure.reproduce()};
  EXPECT_EQ(RunToEnd(again).exit_code, 1);
}

TEST_F(LocalTest, ACrashIsRecordedAndTheRestStillRuns) {
  const Answer answer = Ask(Local({kCopying, kPassing, "--inject", "crash"}));
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_GT(answer.report.counts().crash(), 0);
  EXPECT_EQ(answer.report.failures(0).scenario(), kCopying);
  EXPECT_GT(answer.report.counts().pass(), 0);
}

TEST_F(LocalTest, AHangIsATimeoutAndFailFastStopsThere) {
  const Answer answer =
      Ask(Local({kCopying, "--inject", "hang", "--fail-fast", "--simulated-gpus", "1"}, "0.1"));
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_EQ(answer.report.counts().timeout(), 1);
  EXPECT_GT(answer.report.counts().not_run(), 0);
}

TEST_F(LocalTest, WithoutAGpuItSaysWhatItLookedFor) {
  const Answer answer = Ask({"run", kPassing, "--local"});
  EXPECT_FALSE(answer.report.hosts(0).simulated());
  if (answer.report.hosts(0).record().host().gpus().empty()) {
    EXPECT_EQ(answer.exit_code, 3) << answer;
    EXPECT_THAT(answer.out, HasSubstr("libamdhip64"));
  }
}

TEST_F(LocalTest, RunsGoSideBySide) {
  Process first(Hipvet(Local({kCopying})));
  Process second(Hipvet(Local({kCopying, "--no-keep"})));
  EXPECT_EQ(first.Wait(), 0) << first.out() << first.err();
  EXPECT_EQ(second.Wait(), 0) << second.out() << second.err();
  EXPECT_EQ(std::ranges::count(Call({"runs"}).out, '\n'), 2);
}

TEST_F(LocalTest, TheDaemonDiesWithTheClient) {
  Process client(Hipvet(Local({kCopying, "--inject", "hang"})));
  ASSERT_TRUE(client.WaitForOutput("started"));
  const auto daemon_lives = [&] {
    return RunToEnd({{"sh", "-c", "grep -qsF -f - /proc/[0-9]*/cmdline"}, {}, temporary_.path()})
               .exit_code == 0;
  };
  ASSERT_TRUE(daemon_lives());
  client.Signal(SIGKILL);
  client.Wait();
  EXPECT_TRUE(Eventually([&] { return !daemon_lives(); }));
  EXPECT_EQ(Call(Local({kPassing})).exit_code, 0);
  EXPECT_TRUE(LeftNothing());
}

TEST_F(LocalTest, TheEventStreamAddsUpToTheReport) {
  files_.Write("events", "from an earlier run\n");
  const Answer answer =
      Ask(Local({kCopying, "--inject", "wrong_data", "--events", files_ / "events"}));
  const std::vector<v1::StreamLine> events = Events("events");
  ASSERT_GT(events.size(), 3);
  EXPECT_TRUE(events.front().has_run_started());
  EXPECT_EQ(events.back().run_ended().exit_code(), 1);
  uint64_t counted = 0;
  uint64_t named = 0;
  for (const v1::StreamLine& line : events) {
    EXPECT_EQ(line.format_version(), 1);
    counted += line.progress().fail();
    if (line.result().result().outcome() == v1::OUTCOME_FAIL) named += line.result().cases_size();
  }
  EXPECT_GT(counted, 0);
  EXPECT_EQ(counted, answer.report.counts().fail());
  EXPECT_EQ(named, counted);
}

TEST_F(LocalTest, JsonOnStandardOutputIsAloneThere) {
  const Finished finished = Call(Local({kPassing, "--json", "-"}));
  v1::Report report;
  EXPECT_TRUE(MergeJson(finished.out, report).ok()) << finished;
  EXPECT_EQ(report.verdict(), v1::VERDICT_CONFORMANT);
}

TEST_F(LocalTest, AnOutputNeverReplacesAPipeOrEmptiesALog) {
  const auto shell = [&](const std::string& script, const Words& arguments) {
    Command command = Hipvet(arguments);
    command.arguments = Words{"sh", "-c", script, files_ / "out"} + command.arguments;
    return RunToEnd(command);
  };
  const Finished status =
      shell(R"(mkfifo "$0" && exec 3<>"$0" && "$@" --json "$0" && test -p "$0" && head -n 1 <&3)",
            {"status", "--local", "--runtime", "simulated"});
  EXPECT_THAT(status.out, HasSubstr(R"({"format_version":1,"hosts":[)")) << status;

  const Finished run = shell(R"(rm "$0" && echo earlier >"$0" && "$@" >>"$0")",
                             Local({kPassing, "--events", "/dev/stdout"}));
  EXPECT_THAT(files_.Read("out"), ::testing::StartsWith("earlier\n{"));
  EXPECT_THAT(run.err, HasSubstr("CONFORMANT"));
}

TEST_F(LocalTest, MistakesAreFoundBeforeAnythingRuns) {
  const std::vector<std::pair<Words, std::string>> mistakes = {
      {{}, "SUBCOMMAND"},
      {{"vet"}, "not a command"},
      {{"run"}, "--hosts, --inventory or --local"},
      {{"run", "--hosts", "127.0.0.1", "--local"}, "excludes"},
      {{"run", "--hosts", "127.0.0.[1-"}, "127.0.0.[1-"},
      {{"run", "--hosts", "127.0.0.1", "--inject", "crash"}, "--local"},
      {{"run", "--hosts", "127.0.0.1", "--tls-dir", files_ / "none"}, "none"},
      {{"run", "--inventory", files_.Write("empty", "# none\n")}, "empty"},
      {Local({"memcpy/round_trap"}), "memcpy/round_trip"},
      {Local({"--inject", "no_such_fault"}), "no_such_fault"},
      {Local({"--timeout", "soon"}), "duration"},
      {Local({"--timeout", "1h30"}), "duration"},
      {Local({"--devices", ","}), "--devices"},
      {Local({"--expect-driver", " "}), "--expect-driver"},
      {Local({"--json", files_ / "same", "--events", files_ / "./same"}), "both name"},
      {Local({"--json", "-", "--events", "/dev/stdout"}), "both name"},
      {{"forget"}, "RUN"},
      {Local({"--repeat", "-1"}), "--repeat"},
      {Local({"--expect-driver", ""}), "--expect-driver"},
      {Local({"--min-conformant", "nan"}), "percentage"},
      {Local({"--run-id", "../up"}), "id"},
      {Local({"--html", files_ / "none/report.html"}), "report.html"},
      {Local({"--events", files_ / "none/events"}), "events"},
      {Local({"--baseline", "never"}), "never"},
      {Local({"--gate", "regressions"}), "baseline"},
      {Local({"--detach"}), "--detach"},
      {{"report", "\x1b[2J"}, "\\x1b"},
      {{"selftest", "no_such_fault"}, "--list"},
  };
  for (const auto& [arguments, words] : mistakes) {
    const Finished finished = Call(arguments);
    EXPECT_EQ(finished.exit_code, 2) << finished;
    EXPECT_THAT(finished.err, HasSubstr(words));
  }
  EXPECT_FALSE(std::filesystem::exists(files_ / "state/runs"));
  EXPECT_TRUE(LeftNothing());
}

TEST_F(LocalTest, ListsCasesRulesAndHosts) {
  const v1::Scenario& scenario =
      *std::ranges::find(BuiltInCatalog().scenarios(), kCopying, &v1::Scenario::name);
  EXPECT_THAT(Call({"list", kCopying}).out, HasSubstr("\nmemcpy/round_trip:"));
  EXPECT_THAT(Call({"list", "--exclude", "memcpy", "device"}).out, Not(HasSubstr("memcpy/")));
  EXPECT_THAT(Call({"list", kCopying, "--explain"}).out,
              ::testing::AllOf(HasSubstr(scenario.rule()), HasSubstr(scenario.source())));
  EXPECT_EQ(Call({"hosts", "--hosts", "[::1]", "--hosts", "a[1-3]", "--exclude-hosts", "a2"}).out,
            "[::1]\na1\na3\n");
  EXPECT_EQ(Call({"hosts", "--hosts", "a2,a1", "--fold"}).out, "a[1-2]\n");
}

TEST_F(LocalTest, TheManualAndTheCompletionHaveWhatTheHelpHas) {
  EXPECT_THAT(Call({"--manual"}).out,
              ::testing::AllOf(HasSubstr("\\fB\\-\\-wait\\-for\\-hosts\\fR \\fIDURATION"),
                               HasSubstr("hipvet certs issue")));
  const std::string script = files_.Write("completion", Call({"completion", "bash"}).out);
  const auto complete = [&](const std::string& line) {
    return RunToEnd({{"bash", "-c",
                      absl::StrCat("source ", script, "; COMP_WORDS=(hipvet ", line,
                                   "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                                   "_hipvet install/bin/hipvet; echo ${COMPREPLY[*]}")}})
        .out;
  };
  EXPECT_EQ(complete("ru"), "run runs\n");
  EXPECT_EQ(complete("certs is"), "issue\n");
  EXPECT_EQ(complete("run --wai"), "--wait-for-hosts --waivers\n");
  EXPECT_EQ(complete("run --local --suite s"), "standard soak\n");
  EXPECT_THAT(complete("list memcpy/round_tri"), HasSubstr(kCopying));
  EXPECT_THAT(complete("run --inject wrong_dat"), HasSubstr("wrong_data"));
}

TEST_F(LocalTest, SelftestNamesTheCaseThatCaughtAFault) {
  const Finished finished = Call({"selftest", "wrong_data", "--runtime", "simulated",
                                  "--deadline-scale", "20", "--json", "-"});
  EXPECT_EQ(finished.exit_code, 0) << finished;
  v1::Selftest selftest;
  ASSERT_TRUE(MergeJson(finished.out, selftest).ok());
  EXPECT_EQ(selftest.control_verdict(), v1::VERDICT_CONFORMANT);
  ASSERT_EQ(selftest.trials_size(), 1);
  EXPECT_EQ(selftest.trials(0).result(), v1::Selftest::Trial::RESULT_CAUGHT);
  EXPECT_THAT(finished.err, HasSubstr(selftest.trials(0).case_name() + " (fail)"));
}

}  // namespace
}  // namespace hipvet::test
