#include "client/fleet/connection.h"

#include <arpa/inet.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/fleet/trouble.h"

namespace hipvet {
namespace {

using Stub = grpc::TemplatedGenericStub<google::protobuf::Message, google::protobuf::Message>;

// Describing a host starts its runtime. The daemon says so in time if that takes longer.
constexpr absl::Duration kRuntimeStart = absl::Seconds(30);
constexpr int kLargestMessage = 64 << 20;

// A call's context, which the loop can cancel for as long as it lives.
class Context : public grpc::ClientContext {
 public:
  Context(Loop& loop, absl::Time deadline) : loop_(loop) {
    set_deadline(absl::ToChronoTime(deadline));
    loop_.calls().insert(this);
  }
  ~Context() { loop_.calls().erase(this); }

 private:
  Loop& loop_;
};

std::string MethodPath(const char* method) {
  return absl::StrCat("/hipvet.v1.HipvetService/", method);
}

absl::Status ToStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Always with a scheme, or gRPC would take a host named `dns` or `xds` for one.
std::string Uri(const InventoryHost& host) {
  if (host.is_unix_socket()) return host.Target();
  in6_addr address{};
  if (inet_pton(AF_INET, host.host.c_str(), &address) == 1) return "ipv4:" + host.Target();
  if (inet_pton(AF_INET6, host.host.c_str(), &address) == 1) return "ipv6:" + host.Target();
  return "dns:///" + host.Target();
}

template <typename Response>
absl::StatusOr<v1::Job> JobOf(const absl::Status& status, Response& response) {
  if (!status.ok()) return status;
  return std::move(*response.mutable_job());
}

template <typename Response>
absl::StatusOr<Response> Answer(const absl::Status& status, Response& response) {
  if (!status.ok()) return status;
  return std::move(response);
}

}  // namespace

Connection::Connection(Loop& loop, const Network& network, InventoryHost host,
                       absl::Time connect_by)
    : loop_(loop), network_(network), host_(std::move(host)), connect_by_(connect_by) {
  Connect(network.tls_server_name);
}

void Connection::Connect(const std::string& server_name) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetString(GRPC_ARG_ADDRESS_HTTP_PROXY_ENABLED_ADDRESSES, "");
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A shared subchannel would remember an earlier failure, and put the next attempt off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Despite its name, this is how long an attempt to connect may take.
  const absl::Duration to_connect =
      std::clamp(connect_by_ - absl::Now(), absl::ZeroDuration(), network_.connect_timeout);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, absl::ToInt64Milliseconds(to_connect) + 1);
  arguments.SetMaxReceiveMessageSize(kLargestMessage);
  if (!host_.is_unix_socket() && !server_name.empty()) {
    arguments.SetSslTargetNameOverride(server_name);
  }
  channel_ = grpc::CreateCustomChannel(
      Uri(host_),
      host_.is_unix_socket() ? grpc::InsecureChannelCredentials() : network_.credentials,
      arguments);
}

Task<absl::Status> Connection::Call(const char* method, const google::protobuf::Message& request,
                                    google::protobuf::Message& response, absl::Duration work) {
  Context context(loop_, absl::Now() + network_.connect_timeout + work);
  const std::string path = MethodPath(method);
  const auto call = Stub(channel_).PrepareUnaryCall(&context, path, request, loop_.queue());
  call->StartCall();
  grpc::Status status;
  Loop::Completion finished;
  call->Finish(&response, &status, &finished);
  co_await finished;
  if (IsWrongName(ToStatus(status)) && network_.tls_server_name.empty() &&
      !std::exchange(tried_name_, true)) {
    // An inventory may map a name to an address, and the certificate be for either.
    const absl::StatusOr<InventoryHost> named = InventoryHost::Parse(host_.name);
    if (named.ok() && named->host != host_.host) {
      Connect(named->host);
      co_return co_await Call(method, request, response, work);
    }
  }
  co_return ToStatus(status);
}

Task<absl::StatusOr<v1::DescribeHostResponse>> Connection::DescribeHost() {
  const v1::DescribeHostRequest request;
  v1::DescribeHostResponse response;
  co_return Answer(co_await Call("DescribeHost", request, response, kRuntimeStart), response);
}

Task<absl::StatusOr<v1::ListCasesResponse>> Connection::ListCases(std::string job_id) {
  v1::ListCasesRequest request;
  request.set_job_id(std::move(job_id));
  v1::ListCasesResponse response;
  co_return Answer(co_await Call("ListCases", request, response), response);
}

Task<absl::StatusOr<v1::ListJobsResponse>> Connection::ListJobs(uint32_t page_size) {
  v1::ListJobsRequest request;
  request.set_page_size(page_size);
  v1::ListJobsResponse response;
  co_return Answer(co_await Call("ListJobs", request, response), response);
}

Task<absl::StatusOr<v1::Job>> Connection::CreateJob(std::string job_id, v1::JobSpec spec) {
  v1::CreateJobRequest request;
  request.set_job_id(std::move(job_id));
  *request.mutable_spec() = std::move(spec);
  v1::CreateJobResponse response;
  co_return JobOf(co_await Call("CreateJob", request, response), response);
}

Task<absl::StatusOr<v1::Job>> Connection::GetJob(std::string job_id) {
  v1::GetJobRequest request;
  request.set_job_id(std::move(job_id));
  v1::GetJobResponse response;
  co_return JobOf(co_await Call("GetJob", request, response), response);
}

Task<absl::StatusOr<v1::Job>> Connection::CancelJob(std::string job_id) {
  v1::CancelJobRequest request;
  request.set_job_id(std::move(job_id));
  v1::CancelJobResponse response;
  co_return JobOf(co_await Call("CancelJob", request, response), response);
}

Task<absl::Status> Connection::WatchJob(std::string job_id, uint64_t after, absl::Time deadline,
                                        absl::FunctionRef<absl::Status(v1::Event&)> take) {
  v1::WatchJobRequest request;
  request.set_job_id(std::move(job_id));
  request.set_after(after);
  Context context(loop_, deadline);
  context.set_initial_metadata_corked(true);  // The headers go out with the request.
  const std::string path = MethodPath("WatchJob");
  const auto call = Stub(channel_).PrepareCall(&context, path, loop_.queue());
  call->StartCall(nullptr);
  Loop::Completion step;
  call->WriteLast(request, {}, &step);
  co_await step;

  absl::Status taken;
  v1::WatchJobResponse response;
  while (taken.ok()) {
    call->Read(&response, &step);
    co_await step;
    if (!step.ok) break;
    for (v1::Event& event : *response.mutable_events()) {
      if (taken.ok()) taken = take(event);
    }
  }
  if (!taken.ok()) context.TryCancel();
  grpc::Status status;
  call->Finish(&status, &step);
  co_await step;
  co_return taken.ok() ? ToStatus(status) : taken;
}

}  // namespace hipvet
