#include "tests/daemon/client.h"

#include <grpcpp/create_channel.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "common/catalog.h"
#include "common/verdict.h"
#include "hipvet/v1/service.grpc.pb.h"

namespace hipvet::test {
namespace {

using Stub = v1::HipvetService::Stub;

absl::Status ToStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

template <typename Request, typename Response>
absl::StatusOr<Response> Call(Stub& stub,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request, absl::Duration limit = kPatience) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + limit));
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (!status.ok()) return ToStatus(status);
  return response;
}

template <typename Response>
absl::StatusOr<v1::Job> JobIn(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return response.status();
  return response->job();
}

template <typename Request>
Request About(std::string_view id) {
  Request request;
  request.set_job_id(id);
  return request;
}

void CheckIsWhole(const Story& story) {
  using Key = std::tuple<uint32_t, int64_t, uint32_t>;  // Attempt, GPU or -1, and case.
  std::vector<Key> given;
  v1::Counts counts;
  for (uint64_t number = 1; const v1::Event& event : story.events) {
    EXPECT_EQ(event.number(), number++);
    EXPECT_EQ(event.has_ended(), &event == &story.events.back());
    for (const v1::Result& result : event.results().results()) {
      Count(result.outcome(), result.cases_size(), counts);
      for (const uint32_t index : result.cases()) {
        given.emplace_back(result.attempt(), result.has_gpu() ? int64_t{result.gpu()} : -1, index);
      }
    }
  }
  const v1::Event::Started started = story.started();
  std::vector<Key> planned;
  for (uint32_t attempt = 1; attempt <= std::max(story.job().spec().repeat(), 1U); ++attempt) {
    for (int i = 0; i < story.plan.cases_size(); ++i) {
      if (started.gpus().empty() || story.plan.cases(i).scope() == v1::SCOPE_HOST) {
        planned.emplace_back(attempt, -1, i);
      } else {
        for (const uint32_t gpu : started.gpus()) planned.emplace_back(attempt, gpu, i);
      }
    }
  }
  std::ranges::sort(given);
  std::ranges::sort(planned);
  EXPECT_TRUE(given == planned) << story;
  EXPECT_TRUE(!started.has_host() || started.planned() == planned.size()) << story;
  EXPECT_EQ(counts.DebugString(), story.counts().DebugString());
  EXPECT_EQ(story.job().last_event(), story.events.size());
}

}  // namespace

std::vector<std::string> CasesOf(v1::Scope scope) {
  std::vector<std::string> names;
  for (const v1::Case& c : BuiltInCatalog().cases()) {
    if (c.scope() == scope && !c.open_ended()) names.push_back(c.name());
  }
  CHECK(!names.empty()) << v1::Scope_Name(scope);
  return names;
}

v1::Event::Started Story::started() const {
  const auto event = std::ranges::find_if(events, &v1::Event::has_started);
  return event == events.end() ? v1::Event::Started() : event->started();
}

v1::Result Story::ResultOf(std::string_view name, std::optional<uint32_t> gpu,
                           uint32_t attempt) const {
  for (const v1::Event& event : events) {
    for (const v1::Result& result : event.results().results()) {
      if (result.attempt() != attempt || result.has_gpu() != gpu.has_value() ||
          result.gpu() != gpu.value_or(0)) {
        continue;
      }
      for (const uint32_t index : result.cases()) {
        if (plan.cases(index).name() == name) return result;
      }
    }
  }
  return {};
}

std::string Story::Findings(std::string_view kind) const {
  std::string lines;
  for (const v1::Event& event : events) {
    if (event.finding().kind() == kind) absl::StrAppend(&lines, event.finding().message(), "\n");
  }
  return lines;
}

std::ostream& operator<<(std::ostream& stream, const Story& story) {
  for (const v1::Event& event : story.events) {
    stream << event.ShortDebugString().substr(0, 600) << "\n";
  }
  return stream;
}

struct Client::Connection {
  Connection(const std::string& address, const std::shared_ptr<grpc::ChannelCredentials>& tls,
             const std::string& server_name = "") {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);  // Or it would buffer all that is not read.
    if (!server_name.empty()) arguments.SetSslTargetNameOverride(server_name);
    stub = v1::HipvetService::NewStub(grpc::CreateCustomChannel(address, tls, arguments));
  }
  std::unique_ptr<Stub> stub;
};

Client::Client(const std::string& address)
    : connection_(std::make_unique<Connection>(address, grpc::InsecureChannelCredentials())) {}

Client::Client(const std::string& address, const std::string& tls_dir)
    : Client(address, TlsFiles::Read(tls_dir).value()) {}

Client::Client(const std::string& address, const TlsFiles& files, const std::string& server_name)
    : connection_(std::make_unique<Connection>(
          address, grpc::SslCredentials({files.authorities, files.key, files.chain}),
          server_name)) {}

Client::~Client() = default;

absl::StatusOr<v1::DescribeHostResponse> Client::Describe(absl::Duration limit) {
  return Call(*connection_->stub, &Stub::DescribeHost, {}, limit);
}

absl::StatusOr<v1::ListCasesResponse> Client::ListCases(const v1::ListCasesRequest& request) {
  return Call(*connection_->stub, &Stub::ListCases, request);
}

absl::StatusOr<v1::Job> Client::Create(std::string_view id, const v1::JobSpec& spec) {
  auto request = About<v1::CreateJobRequest>(id);
  *request.mutable_spec() = spec;
  return JobIn(Call(*connection_->stub, &Stub::CreateJob, request));
}

absl::StatusOr<v1::Job> Client::Get(std::string_view id) {
  return JobIn(Call(*connection_->stub, &Stub::GetJob, About<v1::GetJobRequest>(id)));
}

absl::StatusOr<v1::Job> Client::Cancel(std::string_view id) {
  return JobIn(Call(*connection_->stub, &Stub::CancelJob, About<v1::CancelJobRequest>(id)));
}

absl::StatusOr<v1::ListJobsResponse> Client::List(uint32_t page_size, std::string_view token) {
  v1::ListJobsRequest request;
  request.set_page_size(page_size);
  request.set_page_token(token);
  return Call(*connection_->stub, &Stub::ListJobs, request);
}

absl::Status Client::Watch(std::string_view id, uint64_t after,
                           absl::FunctionRef<bool(const v1::Event&)> visit) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + 2 * kPatience));
  auto request = About<v1::WatchJobRequest>(id);
  request.set_after(after);
  const auto reader = connection_->stub->WatchJob(&context, request);
  bool wanted = true;
  for (v1::WatchJobResponse response; reader->Read(&response);) {
    wanted = wanted && std::ranges::all_of(response.events(), visit);
    if (!wanted) context.TryCancel();
  }
  return ToStatus(reader->Finish());
}

v1::Event Client::Await(std::string_view id, bool (v1::Event::*wanted)() const) {
  v1::Event last;
  const absl::Status status = Watch(id, 0, [&](const v1::Event& event) {
    last = event;
    return !(event.*wanted)();
  });
  EXPECT_TRUE((last.*wanted)()) << status << last.DebugString();
  return last;
}

Story Client::Follow(std::string_view id) {
  Story story;
  CHECK_OK(Watch(id, 0, [&](const v1::Event& event) {
    story.events.push_back(event);
    return true;
  }));
  story.plan = ListCases(About<v1::ListCasesRequest>(id)).value().plan();
  CheckIsWhole(story);
  return story;
}

Story Client::Run(const v1::JobSpec& spec) {
  static std::atomic<int> jobs = 0;
  const std::string id = absl::StrCat("job-", ++jobs);
  CHECK_OK(Create(id, spec));
  return Follow(id);
}

}  // namespace hipvet::test
