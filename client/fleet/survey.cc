#include "client/fleet/survey.h"

#include "absl/time/clock.h"
#include "client/fleet/trouble.h"
#include "client/fleet/window.h"

namespace hipvet {
namespace {

template <typename Response>
struct Survey {
  Task<> Ask(size_t index) {
    for (bool first = true;; first = false) {
      co_await window.Enter();
      const Window::Place place(window);
      const absl::Time turn_end = first ? window.EndOfFirstTurn() : absl::InfiniteFuture();
      Connection connection(loop, network, hosts[index], turn_end);
      const absl::StatusOr<Response> answer = co_await call(connection);
      const bool cut_short = absl::IsUnavailable(answer.status()) && absl::Now() >= turn_end;
      if (first && (cut_short || IsBrokenConnection(answer.status()))) continue;
      take(index, answer);
      co_return;
    }
  }

  void Run() {
    for (size_t index = 0; index < hosts.size(); ++index) loop.Spawn(Ask(index));
    loop.Run();
  }

  const Network& network;
  const std::vector<InventoryHost>& hosts;
  absl::FunctionRef<Task<absl::StatusOr<Response>>(Connection&)> call;
  absl::FunctionRef<void(size_t, const absl::StatusOr<Response>&)> take;
  Loop loop;
  Window window{loop, network.window};
};

}  // namespace

void DescribeHosts(
    const Network& network, const std::vector<InventoryHost>& hosts,
    absl::FunctionRef<void(size_t, const absl::StatusOr<v1::DescribeHostResponse>&)> take) {
  const auto call = [](Connection& connection) { return connection.DescribeHost(); };
  Survey<v1::DescribeHostResponse>{network, hosts, call, take}.Run();
}

void ListJobsOfHosts(
    const Network& network, const std::vector<InventoryHost>& hosts, uint32_t limit,
    absl::FunctionRef<void(size_t, const absl::StatusOr<v1::ListJobsResponse>&)> take) {
  const auto call = [limit](Connection& connection) { return connection.ListJobs(limit); };
  Survey<v1::ListJobsResponse>{network, hosts, call, take}.Run();
}

}  // namespace hipvet
