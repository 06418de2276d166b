// The least that a gRPC client can do: it opens a channel to each host, keeps them all open, and
// throws the answers away.
//
// usage: bare_client status|run TLS_DIR SERVER_NAME < ADDRESSES

#include <grpcpp/grpcpp.h>

#include <cstdlib>
#include <deque>
#include <iostream>
#include <semaphore>

#include "absl/log/check.h"
#include "common/credentials/credentials.h"
#include "hipvet/v1/service.grpc.pb.h"

namespace hipvet {
namespace {

// Calls in flight. With no bound, handshakes time out behind each other.
constexpr int kWindow = 512;
std::counting_semaphore<> places(kWindow);

void Done(const grpc::Status& status) {
  CHECK(status.ok()) << status.error_message();
  places.release();
}

class Host final : grpc::ClientReadReactor<v1::WatchJobResponse> {
 public:
  explicit Host(const std::shared_ptr<grpc::Channel>& channel) : stub_(channel) {}

  void Describe() { stub_.async()->DescribeHost(&first_, &describe_, &described_, Done); }

  void Run() {
    create_.set_job_id("bare");
    watch_.set_job_id("bare");
    stub_.async()->CreateJob(&first_, &create_, &created_, [this](const grpc::Status& status) {
      CHECK(status.ok()) << status.error_message();
      stub_.async()->WatchJob(&second_, &watch_, this);
      StartRead(&events_);
      StartCall();
    });
  }

 private:
  void OnReadDone(bool ok) override {
    if (ok) StartRead(&events_);
  }
  void OnDone(const grpc::Status& status) override { Done(status); }

  v1::HipvetService::Stub stub_;
  grpc::ClientContext first_;
  grpc::ClientContext second_;
  v1::DescribeHostRequest describe_;
  v1::DescribeHostResponse described_;
  v1::CreateJobRequest create_;
  v1::CreateJobResponse created_;
  v1::WatchJobRequest watch_;
  v1::WatchJobResponse events_;
};

}  // namespace
}  // namespace hipvet

int main(int argc, char** argv) {
  QCHECK_EQ(argc, 4) << "usage: bare_client status|run TLS_DIR SERVER_NAME < ADDRESSES";
  const auto credentials = hipvet::ClientCredentials(argv[2]).value();
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(argv[3]);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  std::deque<hipvet::Host> hosts;
  for (std::string address; std::cin >> address;) {
    hipvet::places.acquire();
    hipvet::Host& host =
        hosts.emplace_back(grpc::CreateCustomChannel("ipv4:" + address, credentials, arguments));
    std::string_view(argv[1]) == "run" ? host.Run() : host.Describe();
  }
  for (int i = 0; i < hipvet::kWindow; ++i) hipvet::places.acquire();
  std::_Exit(0);
}
