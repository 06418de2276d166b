#include "server/daemon/api/service.h"

#include <grpc/grpc_security_constants.h>

#include "absl/cleanup/cleanup.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "hipvet/v1/service.grpc.pb.h"
#include "server/daemon/api/requests.h"
#include "server/daemon/log.h"

namespace hipvet::daemon {
namespace {

using grpc::ServerContext;

// How soon a watch of a quiet job notices that its client has gone.
constexpr absl::Duration kHangUpCheck = absl::Milliseconds(500);

class Service final : public v1::HipvetService::Service {
 public:
  Service(const Backend& backend, Access& access, std::optional<std::string> local_user)
      : backend_(backend), access_(access), local_user_(std::move(local_user)) {}

  grpc::Status DescribeHost(ServerContext* context, const v1::DescribeHostRequest*,
                            v1::DescribeHostResponse* response) override {
    return Serve(*context, Needs::kViewer, [&](const Caller& caller) -> absl::Status {
      // On a wedged driver this takes long, so it counts as a watch.
      RETURN_IF_ERROR(access_.BeginWatch(caller));
      const absl::Duration left = absl::FromChrono(context->deadline()) - absl::Now();
      *response = backend_.describer.Describe(After(left - std::min(left / 4, absl::Seconds(1))));
      access_.EndWatch(caller);
      response->set_daemon_id(backend_.journal.daemon_id());
      response->set_daemon_version(kVersion);
      const Jobs::Load load = backend_.jobs.load();
      response->set_running_jobs(load.running);
      response->set_queued_jobs(load.queued);
      if (!local_user_) {
        response->mutable_certificate_expire_time()->set_seconds(
            absl::ToUnixSeconds(backend_.credentials->Expiry()));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ListCases(ServerContext* context, const v1::ListCasesRequest* request,
                         v1::ListCasesResponse* response) override {
    return Serve(*context, Needs::kViewer, [&](const Caller&) {
      return Give(request->job_id().empty() ? ResolveCases(request->selection())
                                            : backend_.journal.PlanOf(request->job_id()),
                  *response);
    });
  }

  grpc::Status CreateJob(ServerContext* context, const v1::CreateJobRequest* request,
                         v1::CreateJobResponse* response) override {
    return Serve(*context, Needs::kOperator, [&](const Caller& caller) -> absl::Status {
      ASSIGN_OR_RETURN(const v1::ListCasesResponse cases, ResolveJob(*request));
      return Give(backend_.jobs.Create(*request, cases, caller.name), *response->mutable_job());
    });
  }

  grpc::Status GetJob(ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return Serve(*context, Needs::kViewer, [&](const Caller&) {
      return Give(backend_.journal.Get(request->job_id()), *response->mutable_job());
    });
  }

  grpc::Status ListJobs(ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Serve(*context, Needs::kViewer,
                 [&](const Caller&) { return Give(backend_.journal.List(*request), *response); });
  }

  // A watch holds one page of the journal at a time, and no job waits for it.
  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    return Serve(*context, Needs::kViewer, [&](const Caller& caller) -> absl::Status {
      RETURN_IF_ERROR(access_.BeginWatch(caller));
      const absl::Cleanup end_watch = [&] { access_.EndWatch(caller); };
      for (uint64_t after = request->after(); !context->IsCancelled();) {
        ASSIGN_OR_RETURN(const Journal::Page page,
                         backend_.journal.Read(request->job_id(), after, kHangUpCheck));
        if (!page.response.events().empty() && !writer->Write(page.response)) break;
        if (page.last) return absl::OkStatus();
        after += page.response.events_size();
      }
      return absl::CancelledError();
    });
  }

  grpc::Status CancelJob(ServerContext* context, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    return Serve(*context, Needs::kOperator, [&](const Caller& caller) {
      return Give(backend_.jobs.Cancel(request->job_id(), caller.name), *response->mutable_job());
    });
  }

 private:
  enum class Needs { kViewer, kOperator };

  template <typename Message>
  static absl::Status Give(absl::StatusOr<Message> answer, Message& response) {
    if (!answer.ok()) return answer.status();
    response = *std::move(answer);
    return absl::OkStatus();
  }

  absl::StatusOr<Caller> Identify(const ServerContext& context) {
    if (local_user_) return Caller{.name = *local_user_, .may_operate = true};
    const std::shared_ptr<const grpc::AuthContext> tls = context.auth_context();
    if (!tls) return absl::UnauthenticatedError("no certificate");
    const auto certificates = tls->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
    if (certificates.empty()) return absl::UnauthenticatedError("no certificate");
    return access_.Identify({certificates[0].data(), certificates[0].size()});
  }

  grpc::Status Serve(const ServerContext& context, Needs needs,
                     absl::FunctionRef<absl::Status(const Caller&)> body) {
    const absl::Status status = [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Caller caller, Identify(context));
      RETURN_IF_ERROR(access_.Admit(caller));
      if (needs == Needs::kOperator && !caller.may_operate) {
        Log(Level::kWarning, "denied", {{"requester", caller.name}, {"peer", context.peer()}});
        return absl::PermissionDeniedError("a viewer cannot start or cancel jobs");
      }
      return body(caller);
    }();
    return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
  }

  const Backend backend_;
  Access& access_;
  const std::optional<std::string> local_user_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const Backend& backend, Access& access,
                                           std::optional<std::string> local_user) {
  return std::make_unique<Service>(backend, access, std::move(local_user));
}

}  // namespace hipvet::daemon
