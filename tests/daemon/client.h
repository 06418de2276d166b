#ifndef HIPVET_TESTS_DAEMON_CLIENT_H_
#define HIPVET_TESTS_DAEMON_CLIENT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/credentials/certificate.h"
#include "hipvet/v1/service.pb.h"
#include "tests/support/eventually.h"

namespace hipvet::test {

// The names of this release's cases of that scope, in the order in which they run.
std::vector<std::string> CasesOf(v1::Scope scope);

// A job from its first event to its last.
struct Story {
  v1::Plan plan;
  std::vector<v1::Event> events;

  const v1::Job& job() const { return events.back().ended().job(); }
  v1::Verdict verdict() const { return job().verdict(); }
  const v1::Counts& counts() const { return job().counts(); }
  v1::Event::Started started() const;

  v1::Result ResultOf(std::string_view name, std::optional<uint32_t> gpu,
                      uint32_t attempt = 1) const;
  v1::Outcome OutcomeOf(std::string_view name, std::optional<uint32_t> gpu,
                        uint32_t attempt = 1) const {
    return ResultOf(name, gpu, attempt).outcome();
  }
  // The messages of the findings of that kind, one a line.
  std::string Findings(std::string_view kind) const;
};
std::ostream& operator<<(std::ostream& stream, const Story& story);

// The API, with a connection of its own.
class Client {
 public:
  // Without TLS.
  explicit Client(const std::string& address);
  Client(const std::string& address, const std::string& tls_dir);
  // The files are used as they are, even if empty or unfit.
  Client(const std::string& address, const TlsFiles& files, const std::string& server_name = "");
  ~Client();

  absl::StatusOr<v1::DescribeHostResponse> Describe(absl::Duration limit = kPatience);
  absl::StatusOr<v1::ListCasesResponse> ListCases(const v1::ListCasesRequest& request);
  absl::StatusOr<v1::Job> Create(std::string_view id, const v1::JobSpec& spec);
  absl::StatusOr<v1::Job> Get(std::string_view id);
  absl::StatusOr<v1::Job> Cancel(std::string_view id);
  absl::StatusOr<v1::ListJobsResponse> List(uint32_t page_size = 0, std::string_view token = "");
  // Hangs up once `visit` returns false.
  absl::Status Watch(std::string_view id, uint64_t after,
                     absl::FunctionRef<bool(const v1::Event&)> visit);
  // The job's first event that is `wanted`, once there is one.
  v1::Event Await(std::string_view id, bool (v1::Event::*wanted)() const);

  // Waits for the job's end. The test fails unless its events are numbered without a gap, and give
  // each planned case exactly one outcome for each GPU and attempt.
  Story Follow(std::string_view id);
  // Creates a job and follows it.
  Story Run(const v1::JobSpec& spec);

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_DAEMON_CLIENT_H_
