// Stands in for a fleet. It speaks the real API over mutual TLS on every loopback address, and
// replays one recorded job, varied by the address that was called. In a job named "after...", one
// host in 500 has other firmware and fails a case. In one named "wrecked...", every host does,
// each pair of them at a check of its own.
//
// usage: load_server RUN_FILE TLS_DIR      prints its port, and serves until it is killed

#include <arpa/inet.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/passive_listener.h>
#include <netinet/tcp.h>

#include <array>
#include <atomic>
#include <deque>
#include <iostream>
#include <random>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "client/store/run_file.h"
#include "common/credentials/certificate.h"
#include "common/digest.h"
#include "common/verdict.h"
#include "common/version.h"
#include "hipvet/v1/service.grpc.pb.h"

namespace hipvet {
namespace {

constexpr int kResultsInAnEvent = 32;
constexpr size_t kPorts = 1 << 16;
// gRPC tells a call only its caller's port, which connections to different addresses may share.
// So those that do go to different servers.
constexpr size_t kServers = 16;

// One host's variation on the recording.
class Replay {
 public:
  Replay(const v1::HostRecord& recorded, uint32_t address, const std::string& job_id)
      : recorded_(recorded), job_id_(job_id), id_(Digest(absl::StrCat(address))) {
    broken_ = job_id.starts_with("after") && std::hash<std::string>()(id_) % 500 == 0;
    if (job_id.starts_with("wrecked")) {
      broken_ = true;
      site_ = absl::StrCat("made_up.cc:", ntohl(address) / 2);
    }
  }

  const std::string& id() const { return id_; }

  v1::Job Job(v1::JobState state) const {
    v1::Job job = recorded_.job();
    job.set_id(job_id_);
    job.set_state(state);
    job.set_daemon_id(id_);
    return job;
  }

  v1::Host Host() const {
    v1::Host host = recorded_.host();
    host.set_hostname(id_.substr(0, 8));
    host.set_boot_id(id_);
    for (v1::Gpu& gpu : *host.mutable_gpus()) Vary(gpu);
    for (v1::Device& device : *host.mutable_runtime()->mutable_devices()) {
      device.set_uuid(Uuid(device.uuid()));
    }
    return host;
  }

  std::vector<v1::Event> Events() const {
    std::vector<v1::Event> events(1);
    v1::Event::Started& started = *events[0].mutable_started();
    *started.mutable_host() = Host();
    started.set_planned(recorded_.planned());
    for (const v1::Device& device : started.host().runtime().devices()) {
      started.add_gpus(device.ordinal());
    }
    for (const v1::Finding& finding : recorded_.findings()) {
      *events.emplace_back().mutable_finding() = finding;
    }
    std::minstd_rand random(std::hash<std::string>()(id_ + job_id_));
    std::normal_distribution<double> noise(1, 0.01);
    v1::Counts counts;
    bool to_break = broken_;
    for (int i = 0; i < recorded_.results_size(); ++i) {
      if (i % kResultsInAnEvent == 0) events.emplace_back();
      v1::Result& result = *events.back().mutable_results()->add_results() = recorded_.results(i);
      result.set_microseconds(result.microseconds() * noise(random));
      for (v1::Observation& seen : *result.mutable_observations()) {
        if (seen.has_number()) seen.set_number(seen.number() * noise(random));
      }
      if (to_break && i > recorded_.results_size() / 2 && result.outcome() == v1::OUTCOME_PASS) {
        result.set_outcome(v1::OUTCOME_FAIL);
        result.set_reason("the load server made this up");
        result.mutable_evidence()->set_site(site_);
        to_break = false;
      }
      Count(result.outcome(), result.cases_size(), counts);
    }
    v1::Event::Ended& ended = *events.emplace_back().mutable_ended();
    *ended.mutable_job() = Job(v1::JOB_STATE_DONE);
    *ended.mutable_job()->mutable_counts() = counts;
    if (broken_) ended.mutable_job()->set_verdict(v1::VERDICT_NONCONFORMANT);
    *ended.mutable_gpus() = recorded_.gpus_after();
    for (v1::Gpu& gpu : *ended.mutable_gpus()) Vary(gpu);
    for (uint64_t number = 0; v1::Event& event : events) event.set_number(++number);
    return events;
  }

 private:
  std::string Uuid(std::string_view recorded) const {
    return "GPU-" + Digest(absl::StrCat(id_, recorded)).substr(0, 16);
  }

  void Vary(v1::Gpu& gpu) const {
    gpu.set_uuid(Uuid(gpu.uuid()));
    if (broken_) gpu.set_firmware("new");
  }

  const v1::HostRecord& recorded_;
  std::string job_id_;
  std::string id_;
  bool broken_;
  std::string site_;
};

// Sends each event in a message of its own, as a daemon does while its job runs.
class Watch final : public grpc::ServerWriteReactor<v1::WatchJobResponse> {
 public:
  Watch(std::vector<v1::Event> events, uint64_t after) : events_(std::move(events)), next_(after) {
    Watch::OnWriteDone(true);
  }

  void OnWriteDone(bool ok) override {
    if (!ok || next_ >= events_.size()) return Finish(grpc::Status::OK);
    response_.Clear();
    *response_.add_events() = std::move(events_[next_++]);
    StartWrite(&response_);
  }
  void OnDone() override { delete this; }

 private:
  std::vector<v1::Event> events_;
  size_t next_;
  v1::WatchJobResponse response_;
};

class Service final : public v1::HipvetService::CallbackService {
 public:
  using Context = grpc::CallbackServerContext;

  Service(const v1::HostRecord& recorded,
          const std::shared_ptr<grpc::ServerCredentials>& credentials)
      : recorded_(recorded) {
    grpc::ServerBuilder builder;
    builder.experimental().AddPassiveListener(credentials, listener_);
    server_ = builder.RegisterService(this).BuildAndStart();
  }

  void Accept(int connection, uint16_t from_port) {
    sockaddr_in called{};
    socklen_t size = sizeof called;
    PCHECK(getsockname(connection, reinterpret_cast<sockaddr*>(&called), &size) == 0);
    called_[from_port] = called.sin_addr.s_addr;
    CHECK_OK(listener_->AcceptConnectedFd(connection));
  }

  grpc::ServerUnaryReactor* DescribeHost(Context* context, const v1::DescribeHostRequest*,
                                         v1::DescribeHostResponse* response) override {
    const Replay replay(recorded_, Called(*context), "");
    *response->mutable_host() = replay.Host();
    response->set_daemon_id(replay.id());
    response->set_daemon_version(kVersion);
    return Finished(context);
  }

  grpc::ServerUnaryReactor* CreateJob(Context* context, const v1::CreateJobRequest* request,
                                      v1::CreateJobResponse* response) override {
    return GiveJob(context, *request, *response);
  }

  grpc::ServerUnaryReactor* GetJob(Context* context, const v1::GetJobRequest* request,
                                   v1::GetJobResponse* response) override {
    return GiveJob(context, *request, *response);
  }

  grpc::ServerUnaryReactor* CancelJob(Context* context, const v1::CancelJobRequest* request,
                                      v1::CancelJobResponse* response) override {
    return GiveJob(context, *request, *response);
  }

  grpc::ServerUnaryReactor* ListJobs(Context* context, const v1::ListJobsRequest* request,
                                     v1::ListJobsResponse* response) override {
    for (uint32_t i = 0; i < request->page_size(); ++i) {
      *response->add_jobs() =
          Replay(recorded_, Called(*context), absl::StrCat("job-", i)).Job(v1::JOB_STATE_DONE);
    }
    return Finished(context);
  }

  grpc::ServerWriteReactor<v1::WatchJobResponse>* WatchJob(
      Context* context, const v1::WatchJobRequest* request) override {
    return new Watch(Replay(recorded_, Called(*context), request->job_id()).Events(),
                     request->after());
  }

 private:
  uint32_t Called(const Context& context) const {
    const std::string peer = context.peer();
    return called_[std::stoi(peer.substr(peer.rfind(':') + 1))];
  }

  static grpc::ServerUnaryReactor* Finished(Context* context) {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* GiveJob(Context* context, const Request& request, Response& response) {
    *response.mutable_job() =
        Replay(recorded_, Called(*context), request.job_id()).Job(v1::JOB_STATE_QUEUED);
    return Finished(context);
  }

  const v1::HostRecord& recorded_;
  std::array<std::atomic<uint32_t>, kPorts> called_{};  // By the caller's port.
  std::unique_ptr<grpc::experimental::PassiveListener> listener_;
  std::unique_ptr<grpc::Server> server_;
};

// One socket for all of 127.0.0.0/8, bound to the loopback device so that nothing else reaches it.
int ListenOnLoopback() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof address;
  const int on = 1;
  PCHECK(setsockopt(listener, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") == 0);
  PCHECK(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
  PCHECK(bind(listener, reinterpret_cast<sockaddr*>(&address), size) == 0);
  PCHECK(listen(listener, SOMAXCONN) == 0);
  PCHECK(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  std::cout << ntohs(address.sin_port) << "\n" << std::flush;
  return listener;
}

void Serve(const char* run_file, const char* tls_dir) {
  v1::HostRecord recorded;
  CHECK_OK(RunFile::Open(run_file).value()->Load(0, recorded));
  const TlsFiles files = TlsFiles::Read(tls_dir).value();
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = files.authorities;
  tls.pem_key_cert_pairs = {{files.key, files.chain}};
  const auto credentials = grpc::SslServerCredentials(tls);
  std::deque<Service> services;
  while (services.size() < kServers) services.emplace_back(recorded, credentials);
  std::vector<size_t> uses(kPorts);
  for (const int listener = ListenOnLoopback();;) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    const int connection =
        accept4(listener, reinterpret_cast<sockaddr*>(&peer), &size, SOCK_NONBLOCK);
    PCHECK(connection >= 0);
    const uint16_t port = ntohs(peer.sin_port);
    services[uses[port]++ % kServers].Accept(connection, port);
  }
}

}  // namespace
}  // namespace hipvet

int main(int argc, char** argv) {
  QCHECK_EQ(argc, 3) << "usage: load_server RUN_FILE TLS_DIR";
  hipvet::Serve(argv[1], argv[2]);
}
