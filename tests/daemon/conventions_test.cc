// What operators' own tools expect of a daemon.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/files/descriptor.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tests/daemon/client.h"
#include "tests/daemon/programs.h"
#include "tests/daemon/scrape.h"
#include "tests/daemon/stage.h"
#include "tests/support/test_pki.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string Receive(const Descriptor& socket) {
  std::array<char, 1 << 16> block{};
  return {block.data(), static_cast<size_t>(
                            std::max<ssize_t>(read(socket.get(), block.data(), block.size()), 0))};
}

std::string Scrape(Daemon& daemon) {
  const std::string log = daemon.process().err();
  constexpr std::string_view kField = "\"metrics_port\":";
  return ScrapeMetrics(std::stoi(log.substr(log.find(kField) + kField.size())));
}

TEST(Conventions, GrpcurlAloneChecksHealthAndRunsAJob) {
  const TestPki pki;
  const Stage stage;
  DaemonOptions options = stage.Options();
  options.tls_dir = pki.Host();
  const Daemon daemon(options);
  const auto call = [&, tls = pki.Operator()](const std::string& method, const std::string& body) {
    const Finished finished =
        RunToEnd({{kGrpcurl, "-cacert", tls + "/ca.crt", "-cert", tls + "/tls.crt", "-key",
                   tls + "/tls.key", "-d", body, daemon.address(), method}});
    EXPECT_EQ(finished.exit_code, 0) << finished;
    return finished.out;
  };
  EXPECT_THAT(call("grpc.health.v1.Health/Check", R"({"service": "hipvet.v1.HipvetService"})"),
              HasSubstr("\"SERVING\""));
  call("hipvet.v1.HipvetService/CreateJob",
       R"({"job_id": "j", "spec": {"allow_simulated": true}})");
  EXPECT_THAT(call("hipvet.v1.HipvetService/WatchJob", R"({"job_id": "j"})"),
              HasSubstr("VERDICT_CONFORMANT"));
}

TEST(Conventions, AConfigFileReadsTheSameHoweverItWasSavedAndFlagsWin) {
  const Stage stage;
  const std::string plain = "simulated-gpus = 5\n# A note.\nexpect-gpus = 4\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : plain) utf16 += {c, '\0'};
  for (const std::string& text : {plain, utf16, std::string("# A note.\rexpect-gpus = 4\r"),
                                  std::string("\xef\xbb\xbf"
                                              "expect-gpus = 4  \r\nsimulated-gpus=5\r\n")}) {
    const Daemon daemon(stage.Options({"--config", stage.folder().Write("hipvetd.toml", text)}));
    const v1::DescribeHostResponse host = Client(daemon.address()).Describe().value();
    EXPECT_EQ(host.host().gpus_size(), 2);
    EXPECT_THAT(host.findings(0).message(), HasSubstr("4"));
    EXPECT_EQ(host.findings(0).verdict(), v1::VERDICT_NONCONFORMANT);
  }
}

TEST(Conventions, AMistakeInTheSetUpIsNamedAndExitsWith2) {
  const TempDir folder;
  const TestPki pki;
  const Daemon other({.tls_dir = pki.Host(), .flags = {"--listen", "unix:" + folder / "taken"}});
  const std::string socket = "--listen=unix:" + folder / "socket";
  const std::string state = "--state-dir=" + folder / "state";
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes = {
      {{state, "--listen=127.0.0.1:0"}, "TCP always needs mutual TLS"},
      {{state, "--listen=127.0.0.1"}, "not HOST:PORT"},
      {{state, "--listen=127.0.0.1:0", "--tls-dir=" + pki.Operator()}, "not a host's"},
      {{state, "--listen=" + other.address(), "--tls-dir=" + pki.Host()}, "is it in use"},
      {{state, "--listen=unix:" + folder / "taken"}, "already in use"},
      {{state, "--listen=unix:" + folder.Write("file", "precious")}, "already in use"},
      {{socket, "--state-dir=" + other.state_dir()}, "another hipvetd"},
      {{socket}, "--state-dir"},
      {{socket, state, "--inject=nothing"}, "there is no fault"},
      {{socket, state, "--deadline-scale=0"}, "positive"},
      {{socket, state, "--deadline-scale=nan"}, "positive"},
      {{socket, state, "--config=" + folder / "absent"}, "absent"},
      {{socket, state, "--config=" + folder.Write("a.toml", "expect-gpu = 8\n")},
       "a.toml: there is no setting 'expect-gpu'"},
      {{socket, state, "--config=" + folder.Write("c.toml", "[gpus]\nexpect-gpus = 8\n")},
       "no setting 'gpus'"},
      {{socket, state, "--config=" + folder.Write("b.toml", "expect-gpus = x\n")}, "expect-gpus"},
  };
  for (auto [arguments, message] : mistakes) {
    arguments.insert(arguments.begin(), "install/bin/hipvetd");
    const Finished finished = RunToEnd({arguments});
    EXPECT_EQ(finished.exit_code, 2) << finished;
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
  EXPECT_EQ(folder.Read("file"), "precious");
  EXPECT_TRUE(Client("unix:" + folder / "taken").List().ok());
}

TEST(Conventions, TellsSystemdWhenItIsReadyAndLogsJsonLines) {
  const Stage stage;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = stage.folder() / "notify";
  path.copy(address.sun_path, sizeof address.sun_path);
  const Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  DaemonOptions options = stage.Options();
  options.environment = {"NOTIFY_SOCKET=" + path};
  Daemon daemon(options);
  EXPECT_THAT(Receive(manager), StartsWith("READY=1\n"));
  Client(daemon.address()).Run(Spec({}));
  EXPECT_EQ(daemon.Stop(SIGTERM), 0);
  EXPECT_EQ(Receive(manager), "STOPPING=1");

  std::string events;
  const std::string log = daemon.process().err();
  for (const std::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    google::protobuf::Struct entry;
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(line, &entry).ok()) << line;
    if (entry.fields().at("level").string_value() != "info") continue;
    absl::StrAppend(&events, entry.fields().at("event").string_value(), " ");
  }
  EXPECT_THAT(events, StartsWith("ready job_created "));
  EXPECT_THAT(events, HasSubstr("job_ended"));
}

TEST(Conventions, MetricsGiveEachGpusLastVerdictEvenAfterARestart) {
  const Stage stage;
  Daemon daemon(stage.Options({"--metrics-listen", "127.0.0.1:0"}));
  const std::string name = CasesOf(v1::SCOPE_GPU)[0];
  const auto verdict = [](std::string_view gpu, std::string_view value) {
    return HasSubstr(
        absl::StrCat("hipvet_gpu_verdict{gpu=\"", gpu, "\",verdict=\"", value, "\"} 1\n"));
  };
  stage.Script("cases fail 1");
  Client(daemon.address()).Run(Spec({name}));
  stage.Script("");
  v1::JobSpec spec = Spec({name}, {"0"});
  spec.set_label("unbounded");
  Client(daemon.address()).Run(spec);
  std::string page;
  ASSERT_TRUE(Eventually([&] {
    page = Scrape(daemon);
    return page.find("hipvet_job_duration_seconds_count 2") != std::string::npos;
  })) << page;
  EXPECT_THAT(page, HasSubstr("hipvet_outcomes_total{area=\"worker\",outcome=\"pass\"} 6\n"));
  EXPECT_THAT(page, HasSubstr("runtime=\"7.0\""));
  EXPECT_THAT(page, HasSubstr("hipvet_jobs{state=\"queued\"} 0\n"));
  EXPECT_THAT(page, Not(HasSubstr("unbounded")));

  daemon.Stop(SIGTERM);
  daemon.Start();
  for (const std::string& either : {page, Scrape(daemon)}) {
    EXPECT_THAT(either, verdict(kGpu0, "conformant"));
    EXPECT_THAT(either, verdict(kGpu1, "nonconformant"));
    EXPECT_THAT(either, HasSubstr("hipvet_gpu_verdict_timestamp_seconds{gpu="));
  }
}

TEST(Conventions, MetricsShowAQuarantine) {
  const Stage stage;
  Daemon daemon(stage.Options({"--metrics-listen", "127.0.0.1:0", "--deadline-scale", "0.04"}));
  stage.Script("load hang");
  Client client(daemon.address());
  ASSERT_TRUE(client.Create("job", Spec({})).ok());
  std::optional<Wedge> wedge(stage.Await("hanging"));
  ASSERT_TRUE(client.Cancel("job").ok());
  const auto shown = [&] {
    return Scrape(daemon).find("hipvet_gpu_quarantined{gpu=\"all\"} 1\n") != std::string::npos;
  };
  EXPECT_TRUE(Eventually(shown));
  wedge.reset();
  EXPECT_TRUE(Eventually([&] { return !shown(); }));
}

}  // namespace
}  // namespace hipvet::test
