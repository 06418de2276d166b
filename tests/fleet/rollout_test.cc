// A run over several hosts: who is reached, who is waited for, and who goes when.

#include <fcntl.h>
#include <sys/ioctl.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/fleet/fleet.h"
#include "tests/support/eventually.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using v1::VERDICT_CONFORMANT;
using v1::VERDICT_INCONCLUSIVE;
using v1::VERDICT_NONCONFORMANT;

using RolloutTest = FleetTest;

TEST_F(RolloutTest, AnUnreachableHostIsInconclusiveAndAFailureOutweighsIt) {
  Add("good");
  AddAbsent("absent");
  Answer answer = Vet({kCopying});
  EXPECT_EQ(answer.exit_code, 3) << answer;
  EXPECT_EQ(answer.Hosts(VERDICT_CONFORMANT), "good");
  EXPECT_EQ(answer.With("unreachable"), "absent");
  EXPECT_THAT(answer.out, HasSubstr("connection refused"));

  Add("bad", {"--inject", "wrong_data"});
  answer = Vet({kCopying});
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_EQ(answer.Hosts(VERDICT_NONCONFORMANT), "bad");
}

TEST_F(RolloutTest, ASimulatedHostIsNoPassUnlessAllowed) {
  Add("a");
  EXPECT_EQ(Call(Words{"run", kPassing} + Inventory()).exit_code, 3);
}

TEST_F(RolloutTest, EachKindOfCertificateTroubleHasItsOwnMessage) {
  const TestPki foreign;
  Add("foreign", {}, foreign.Host());
  Add("misnamed", {}, pki_.Issue({Role::kHost, "shared"}));
  Add("expired", {}, pki_.Issue({Role::kHost, "old", {"127.0.0.1"}}, -absl::Hours(24)));
  Add("named", {}, pki_.Issue({Role::kHost, "named"}));
  const std::string distrustful = pki_.Issue({Role::kHost, "wary", {"127.0.0.1"}});
  std::filesystem::remove(distrustful + "/ca.crt");
  std::filesystem::copy(foreign.Host() + "/ca.crt", distrustful);
  Add("wary", {}, distrustful);

  Answer answer = Vet({kPassing});
  EXPECT_EQ(answer.Hosts(VERDICT_CONFORMANT), "named") << answer;
  EXPECT_THAT(answer.err, HasSubstr("foreign: its certificate is not from a CA"));
  EXPECT_THAT(answer.err, HasSubstr("misnamed: its certificate is for another name"));
  EXPECT_THAT(answer.err, HasSubstr("expired: its certificate has expired"));
  EXPECT_THAT(answer.err, HasSubstr("wary: it hung up on seeing the certificate"));
  EXPECT_EQ(Vet({kPassing, "--tls-server-name", "shared"}).Hosts(VERDICT_CONFORMANT), "misnamed");
}

TEST_F(RolloutTest, AViewerIsToldWhyItCannotRun) {
  Add("a");
  const Answer answer = Vet({kPassing, "--tls-dir", pki_.Issue({Role::kViewer, "viewer"})});
  EXPECT_EQ(answer.exit_code, 3) << answer;
  EXPECT_EQ(answer.With("refused"), "a");
}

TEST_F(RolloutTest, ProxyVariablesDivertNothing) {
  Add("a");
  const Daemon& no_proxy = Add("b");
  for (const char* name : {"grpc_proxy", "https_proxy", "http_proxy", "GRPC_ADDRESS_HTTP_PROXY"}) {
    environment_.push_back(
        absl::StrCat(name, name[0] == 'G' ? "=" : "=http://", no_proxy.address()));
  }
  environment_ = environment_ + Words{"GRPC_ADDRESS_HTTP_PROXY_ENABLED_ADDRESSES=127.0.0.0/8",
                                      "no_proxy=", "no_grpc_proxy="};
  const Answer answer = Vet({kPassing});
  EXPECT_EQ(answer.exit_code, 0) << answer;
}

TEST_F(RolloutTest, TwoNamesForOneDaemonCountOnce) {
  const Daemon& daemon = Add("first");
  AddAddress("second", absl::StrReplaceAll(daemon.address(), {{"127.0.0.1", "localhost"}}));
  const Answer answer = Vet({kPassing});
  ASSERT_EQ(answer.report.hosts_size(), 1) << answer;
  EXPECT_EQ(answer.Hosts(VERDICT_CONFORMANT), "first");
  EXPECT_THAT(Call(Words{"status"} + Inventory()).out, HasSubstr("1 of 1 host answered"));
  AddAddress("third", daemon.address());
  EXPECT_THAT(Vet({kPassing}).err, HasSubstr("an earlier name's address and port: third"));
}

TEST_F(RolloutTest, SilentHostsAndLongJobsThatFillTheWindowHoldNobodyUp) {
  AddSilent("silent");
  Add("hung", {"--inject", "hang"});
  Add("good");
  Add("also_good");
  Process client(Hipvet(RunOf({kCopying, "--window", "2", "--connect-timeout", "1h"})));
  EXPECT_TRUE(client.WaitForOutput("also_good: conformant")) << client.err();
}

TEST_F(RolloutTest, ASilentHostTimesOut) {
  AddSilent("silent");
  const Answer answer = Vet({kPassing, "--connect-timeout", "0.2s"});
  EXPECT_EQ(answer.exit_code, 3) << answer;
  EXPECT_THAT(answer.out, HasSubstr("no answer in time"));
}

TEST_F(RolloutTest, TheWindowShrinksToTheDescriptorLimit) {
  for (int i = 0; i < 80; ++i) AddSilent(absl::StrCat("silent", i));
  Command command = Hipvet(RunOf({kPassing, "--connect-timeout", "0.2s"}));
  command.arguments = Words{"sh", "-c", "ulimit -n 72 && exec \"$@\"", "sh"} + command.arguments;
  const Finished finished = RunToEnd(command);
  EXPECT_EQ(finished.exit_code, 3) << finished;
  EXPECT_THAT(finished.out, Not(HasSubstr("descriptors")));
  EXPECT_THAT(finished.out, HasSubstr("all 80 hosts"));
}

TEST_F(RolloutTest, TheOldDriverIsNotCertifiedAndTheNewOneIsWaitedFor) {
  Daemon& daemon = Add("a", {"--simulated-driver", "1.0"});
  const Words expecting = {kPassing, "--expect-driver", "2.0\r"};  // From a Windows file.
  EXPECT_EQ(Vet(expecting).exit_code, 1);
  EXPECT_EQ(Vet(expecting + Words{"--wait-for-hosts", "0.3s"}).exit_code, 1);

  Process client(Hipvet(RunOf(expecting + Words{"--wait-for-hosts", "5m"})));
  ASSERT_TRUE(client.WaitForOutput("a: waiting")) << client.err();
  daemon.Stop(SIGTERM);
  ASSERT_TRUE(client.WaitForOutput("a: waiting: connection refused")) << client.err();
  Restart(daemon, {"--simulated-driver", "2.0"});
  EXPECT_EQ(client.Wait(), 0) << client.out();
}

TEST_F(RolloutTest, ACanaryMustConformUnlessWaived) {
  Add("a", {"--inject", "crash"});
  Add("b");
  Answer answer = Vet({kCopying, "--canary", "1", "--run-id", "stopped"});
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_EQ(answer.With("left_out"), "b");
  EXPECT_THAT(Call(Words{"runs"} + Inventory()).out, ::testing::EndsWith("  a\n"));

  const std::string waivers =
      files_.Write("waivers.yml", "- selector: memcpy\n  reason: known\n  expires: 2999-01-01\n");
  answer = Vet({kCopying, kPassing, "--canary", "1", "--waivers", waivers});
  EXPECT_EQ(answer.exit_code, 0) << answer;
}

TEST_F(RolloutTest, AnUnreachableCanaryStopsTheRun) {
  AddAbsent("a");
  Add("b");
  const Answer answer = Vet({kPassing, "--canary", "1"});
  EXPECT_EQ(answer.exit_code, 3) << answer;
  EXPECT_EQ(answer.With("left_out"), "b");
}

TEST_F(RolloutTest, AHostLostInMidJobCountsTowardsMaxFailures) {
  Add("a", {"--inject", "wrong_data"});
  AddAbsent("b");
  Daemon& lost = Add("c", {"--inject", "hang"});
  Add("d");
  Add("e");
  Process client(Hipvet(RunOf({kCopying, "--wave", "2", "--max-failures", "2",
                               "--reconnect-timeout", "0.2s", "--json", files_ / "report"})));
  ASSERT_TRUE(client.WaitForOutput("c: started"));
  lost.Stop(SIGKILL);
  const Answer answer = Read({client.Wait(), client.out(), client.err()}, "report");
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_EQ(answer.With("lost"), "c");
  EXPECT_EQ(answer.Hosts(VERDICT_CONFORMANT), "d");
  EXPECT_EQ(answer.With("left_out"), "e");
}

TEST_F(RolloutTest, AHostThatFallsSilentInMidJobIsLost) {
  Daemon& daemon = Add("a", {"--inject", "hang"});
  Process client(
      Hipvet(RunOf({kCopying, "--connect-timeout", "2s", "--reconnect-timeout", "0.1s"})));
  ASSERT_TRUE(client.WaitForOutput("a: started")) << client.err();
  daemon.process().Signal(SIGSTOP);
  EXPECT_EQ(client.Wait(), 3);
  EXPECT_THAT(client.out(), HasSubstr("lost in mid-job: no answer"));
}

TEST_F(RolloutTest, AQueuedJobShowsItsPositionUnlessItSkips) {
  Add("a", {"--inject", "hang"});
  Process holder(Hipvet(RunOf({kCopying})));
  ASSERT_TRUE(holder.WaitForOutput("a: started"));
  EXPECT_THAT(Call(Words{"status"} + Inventory()).out, HasSubstr("1 job"));
  EXPECT_EQ(Vet({kPassing, "--when-busy", "skip"}).Hosts(VERDICT_INCONCLUSIVE), "a");
  Process waiter(Hipvet(RunOf({kPassing, "--when-busy", "wait"})));
  EXPECT_TRUE(waiter.WaitForOutput("a: queued at position 1"));
  holder.Signal(SIGTERM);
  EXPECT_EQ(waiter.Wait(), 0) << waiter.out();
}

TEST_F(RolloutTest, StatusFoldsLikeHostsAndWarnsOfExpiry) {
  Add("gpu1", {"--simulated-driver", "1.0"});
  Add("gpu2", {"--simulated-driver", "1.0"},
      pki_.Issue({Role::kHost, "soon", {"127.0.0.1"}}, absl::Hours(48)));
  AddAbsent("gpu3");
  const Finished status = Call(Words{"status", "--json", files_ / "status", "--tls-dir",
                                     pki_.Issue({Role::kViewer, "viewer"}, absl::Hours(48))} +
                               Inventory());
  EXPECT_EQ(status.exit_code, 3) << status;
  EXPECT_THAT(status.out, ::testing::ContainsRegex("gpu\\[1-2\\] .* 1\\.0 .* idle"));
  EXPECT_THAT(status.out, HasSubstr("\ngpu2: its certificate expires"));
  EXPECT_THAT(status.out, HasSubstr("Your own certificate expires"));
  EXPECT_THAT(status.out, HasSubstr("gpu3: connection refused"));
  EXPECT_THAT(files_.Read("status"), HasSubstr("\"reached\":false"));
}

TEST_F(RolloutTest, ATerminalGetsALiveViewInColourUnlessNoColor) {
  Add("a", {"--inject", "hang"});
  Add("b", {"--inject", "wrong_data"});
  for (const bool color : {true, false}) {
    const Descriptor terminal(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK));
    ASSERT_EQ(unlockpt(terminal.get()), 0);
    const Descriptor screen(ioctl(terminal.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY));
    environment_ = {"TERM=xterm", color ? "NO_COLOR=" : "NO_COLOR=1"};
    Command command = Hipvet(RunOf({kCopying}));
    command.arguments = Words{"bash", "-c", absl::StrCat("exec \"$@\" 2>&", screen.get()), "bash"} +
                        command.arguments;
    Process client(command);
    std::string shown;
    EXPECT_TRUE(Eventually([&] {
      char bytes[4096];
      shown.append(bytes, std::max<ssize_t>(read(terminal.get(), bytes, sizeof bytes), 0));
      return shown.find(color ? "\x1b[34m>\x1b[0m\x1b[31mX" : "\n>X\r\n") != std::string::npos;
    })) << shown;
    EXPECT_THAT(shown, HasSubstr("b: fail memcpy/round_trip"));
    EXPECT_THAT(shown, HasSubstr("1 running, 1 failing"));
    EXPECT_EQ(shown.find("\x1b[0m") != std::string::npos, color);
    client.Signal(SIGINT);
    EXPECT_EQ(client.Wait(), 1);
  }
}

}  // namespace
}  // namespace hipvet::test
