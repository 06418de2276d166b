#ifndef HIPVET_CLIENT_FLEET_CONNECTION_H_
#define HIPVET_CLIENT_FLEET_CONNECTION_H_

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/fleet/loop.h"
#include "client/fleet/task.h"
#include "client/inventory/host.h"
#include "hipvet/v1/service.pb.h"

namespace grpc {
class Channel;
class ChannelCredentials;
}  // namespace grpc

namespace hipvet {

// How to reach a fleet.
struct Network {
  // Null if every host is a Unix socket.
  std::shared_ptr<grpc::ChannelCredentials> credentials;
  // The name that every host's certificate must have, in place of its own.
  std::string tls_server_name;
  // How long a host has to connect, and to answer a call that needs no work.
  absl::Duration connect_timeout = absl::Seconds(10);
  size_t window = 512;
};

// hipvetd's calls, as coroutines. It connects at the first call, and hangs up when destroyed.
class Connection {
 public:
  // Gives up connecting at `connect_by`, if that is sooner than the network's timeout.
  Connection(Loop& loop, const Network& network, InventoryHost host, absl::Time connect_by);

  Task<absl::StatusOr<v1::DescribeHostResponse>> DescribeHost();
  Task<absl::StatusOr<v1::ListCasesResponse>> ListCases(std::string job_id);
  Task<absl::StatusOr<v1::ListJobsResponse>> ListJobs(uint32_t page_size);
  Task<absl::StatusOr<v1::Job>> CreateJob(std::string job_id, v1::JobSpec spec);
  Task<absl::StatusOr<v1::Job>> GetJob(std::string job_id);
  Task<absl::StatusOr<v1::Job>> CancelJob(std::string job_id);

  // Gives `take` each event after number `after`, until the stream ends, `take` returns an error,
  // or `deadline` passes.
  Task<absl::Status> WatchJob(std::string job_id, uint64_t after, absl::Time deadline,
                              absl::FunctionRef<absl::Status(v1::Event&)> take);

 private:
  void Connect(const std::string& server_name);
  Task<absl::Status> Call(const char* method, const google::protobuf::Message& request,
                          google::protobuf::Message& response, absl::Duration work = {});

  Loop& loop_;
  const Network& network_;
  InventoryHost host_;
  absl::Time connect_by_;
  bool tried_name_ = false;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_CONNECTION_H_
