// What no real daemon of this release does, played by a scripted one.

#include <grpcpp/grpcpp.h>

#include <atomic>

#include "absl/strings/str_cat.h"
#include "common/credentials/credentials.h"
#include "hipvet/v1/service.grpc.pb.h"
#include "tests/fleet/fleet.h"

namespace hipvet::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Has a plan of one case, which no release of hipvet has.
struct ScriptedDaemon final : v1::HipvetService::Service {
  ScriptedDaemon() { Script(v1::OUTCOME_PASS); }

  void Script(v1::Outcome outcome, const std::string& text = "") {
    events.assign(3, {});
    v1::Event::Started& started = *events[0].mutable_started();
    started.set_planned(1);
    started.add_gpus(0);
    started.mutable_host()->set_boot_id("first boot");
    started.mutable_host()->mutable_runtime()->set_platform(v1::PLATFORM_SIMULATED);
    started.mutable_host()->mutable_runtime()->add_devices()->set_model(text);
    host = started.host();
    v1::Result& result = *events[1].mutable_results()->add_results();
    result.add_cases(0);
    result.set_gpu(0);
    result.set_attempt(1);
    result.set_outcome(outcome);
    result.set_reason(text);
    events[2].mutable_ended()->mutable_job()->set_state(v1::JOB_STATE_DONE);
    for (uint64_t number = 0; v1::Event& event : events) event.set_number(++number);
  }

  template <typename Request, typename Response>
  grpc::Status GiveJob(const Request& request, Response& response) {
    response.mutable_job()->set_id(request.job_id());
    response.mutable_job()->set_plan_hash("other");
    return refusal;
  }

  grpc::Status CreateJob(grpc::ServerContext*, const v1::CreateJobRequest* request,
                         v1::CreateJobResponse* response) override {
    spec = request->spec();
    ++created;
    return GiveJob(*request, *response);
  }
  grpc::Status GetJob(grpc::ServerContext*, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return forgets ? grpc::Status(grpc::NOT_FOUND, "") : GiveJob(*request, *response);
  }
  grpc::Status DescribeHost(grpc::ServerContext*, const v1::DescribeHostRequest*,
                            v1::DescribeHostResponse* response) override {
    *response->mutable_host() = host;
    *response->mutable_findings() = findings;
    return refusal;
  }
  grpc::Status ListCases(grpc::ServerContext*, const v1::ListCasesRequest*,
                         v1::ListCasesResponse* response) override {
    response->mutable_plan()->set_hash("other");
    v1::Case& only = *response->mutable_plan()->add_cases();
    only.set_name("memcpy/of_the_future");
    only.set_scope(v1::SCOPE_GPU);
    return grpc::Status::OK;
  }
  grpc::Status WatchJob(grpc::ServerContext*, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    for (size_t i = request->after(); i < events.size(); ++i) {
      v1::WatchJobResponse response;
      v1::Event& event = *response.add_events() = events[i];
      if (event.has_ended()) GiveJob(*request, *event.mutable_ended());
      writer->Write(response);
      if (breaks) return {grpc::UNAVAILABLE, "broken"};
    }
    return grpc::Status::OK;
  }

  std::vector<v1::Event> events;
  v1::Host host;
  google::protobuf::RepeatedPtrField<v1::Finding> findings;
  grpc::Status refusal;
  bool breaks = false;  // The stream, after each event.
  bool forgets = false;
  v1::JobSpec spec;
  std::atomic<int> created = 0;
};

class OddDaemonTest : public FleetTest {
 protected:
  OddDaemonTest() {
    int port = 0;
    server_ =
        grpc::ServerBuilder()
            .AddListeningPort(
                "127.0.0.1:0",
                credentials_->ForServer([](std::string_view) { return absl::OkStatus(); }), &port)
            .RegisterService(&daemon_)
            .BuildAndStart();
    AddAddress("odd", absl::StrCat("127.0.0.1:", port));
  }

  ScriptedDaemon daemon_;
  std::unique_ptr<HostCredentials> credentials_ =
      HostCredentials::Load(pki_.Host(), [](const absl::Status&) {}).value();
  std::unique_ptr<grpc::Server> server_;
};

TEST_F(OddDaemonTest, AnotherReleasesPlanIsFetchedAndABrokenStreamResumes) {
  daemon_.Script(v1::OUTCOME_FAIL);
  daemon_.breaks = true;
  const Answer answer = Vet({});
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_EQ(answer.report.counts().fail(), 1);
  EXPECT_THAT(answer.out, HasSubstr("memcpy/of_the_future"));
  EXPECT_EQ(answer.With("other_release"), "odd");
  EXPECT_EQ(daemon_.created, 1);
}

TEST_F(OddDaemonTest, TheFlagsReachTheDaemon) {
  ASSERT_EQ(
      Vet({"--suite", "soak", "--duration", "1h", "--timeout", "90", "--devices", "0, ab:00.0",
           "--seed", "010", "--repeat", "3", "--when-busy", "share", "--drained"})
          .exit_code,
      0);
  const v1::JobSpec& spec = daemon_.spec;
  EXPECT_EQ(spec.selection().suite(), v1::SUITE_SOAK);
  EXPECT_EQ(spec.duration().seconds(), 3600);
  EXPECT_EQ(spec.timeout().seconds(), 90);
  EXPECT_THAT(spec.devices(), ::testing::ElementsAre("0", "ab:00.0"));
  EXPECT_EQ(spec.seed(), 10);
  EXPECT_EQ(spec.repeat(), 3);
  EXPECT_EQ(spec.when_busy(), v1::WHEN_BUSY_SHARE);
  EXPECT_TRUE(spec.drained());
}

TEST_F(OddDaemonTest, AJobThatItsHostForgotIsNotRunAgain) {
  daemon_.breaks = daemon_.forgets = true;
  EXPECT_EQ(Vet({"--run-id", "r"}).With("lost"), "odd");
  EXPECT_EQ(Ask({"attach", "r"}).With("lost"), "odd");
  EXPECT_EQ(daemon_.created, 1);
}

TEST_F(OddDaemonTest, MissingEventsAreNoPass) {
  ASSERT_EQ(Vet({}).exit_code, 0);
  daemon_.events[2].set_number(4);
  EXPECT_EQ(Vet({}).With("protocol"), "odd");
  daemon_.events.pop_back();
  const Answer answer = Vet({});
  EXPECT_EQ(answer.exit_code, 3);
  EXPECT_EQ(answer.With("protocol"), "odd");
}

TEST_F(OddDaemonTest, AnotherApiIsVersionTroubleAndARejectedRequestAUsageError) {
  daemon_.refusal = {grpc::UNIMPLEMENTED, ""};
  EXPECT_EQ(Vet({}).With("version"), "odd");
  daemon_.refusal = {grpc::INVALID_ARGUMENT, "too much"};
  const Answer answer = Vet({});
  EXPECT_EQ(answer.exit_code, 2);
  EXPECT_THAT(answer.err, HasSubstr("too much"));
}

TEST_F(OddDaemonTest, AFailureStandsUntilTheHostHasChanged) {
  daemon_.Script(v1::OUTCOME_FAIL);
  ASSERT_EQ(Vet({"--run-id", "r"}).exit_code, 1);
  daemon_.Script(v1::OUTCOME_PASS);
  const Answer answer = Ask({"run", "--retry", "r"});
  EXPECT_EQ(answer.exit_code, 1) << answer;
  EXPECT_EQ(answer.With("failure_stands"), "odd");
  daemon_.events[0].mutable_started()->mutable_host()->set_boot_id("second boot");
  EXPECT_EQ(Ask({"run", "--retry", "r"}).exit_code, 0);
}

TEST_F(OddDaemonTest, ARebootMakesResultsStale) {
  ASSERT_EQ(Vet({"--run-id", "r"}).exit_code, 0);
  daemon_.host.set_boot_id("second boot");
  const Answer answer = Vet({"--run-id", "r"});
  EXPECT_EQ(answer.exit_code, 3) << answer;
  EXPECT_THAT(answer.out, HasSubstr("rebooted"));
}

TEST_F(OddDaemonTest, StatusShowsBusyGpusAndQuarantineAndARunWaitsForThem) {
  daemon_.host.add_gpus()->add_users()->set_name("train");
  v1::Finding& finding = *daemon_.findings.Add();
  finding.set_kind("gpu_quarantined");
  finding.set_message("a GPU is quarantined");
  finding.set_verdict(v1::VERDICT_NONCONFORMANT);
  const Finished status = Call(Words{"status"} + Inventory());
  EXPECT_EQ(status.exit_code, 1);
  EXPECT_THAT(status.out, HasSubstr("1 GPU busy"));
  EXPECT_THAT(status.out, HasSubstr("odd: a GPU is quarantined"));

  Process client(Hipvet(RunOf({"--wait-for-hosts", "5m"})));
  EXPECT_TRUE(client.WaitForOutput("odd: waiting: a GPU is quarantined"));
  EXPECT_EQ(daemon_.created, 0);
}

TEST_F(OddDaemonTest, AHostsTextStaysText) {
  daemon_.Script(v1::OUTCOME_FAIL, "\x1b]0;title\a\u009b2J\nforged");
  const auto check = [](const Finished& finished) {
    const std::string text = finished.out + finished.err;
    EXPECT_THAT(text, HasSubstr("forged"));
    for (const char* raw : {"\x1b", "\a", "\u009b", "\nforged"})
      EXPECT_THAT(text, Not(HasSubstr(raw)));
  };
  check(Call(RunOf({"--events", "-"})));
  check(Call(Words{"status", "--json", "-"} + Inventory()));
  daemon_.refusal = {grpc::PERMISSION_DENIED, "\x1b[2J\xff\nforged"};
  check(Call(RunOf({})));
  check(Call(Words{"status"} + Inventory()));
}

}  // namespace
}  // namespace hipvet::test
