// hipvet-probe: reads what the machine says of itself for hipvetd. See probe.proto.

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

#include "absl/time/clock.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "hipvet/v1/probe.pb.h"
#include "server/host/machine.h"

namespace hipvet::host {
namespace {

constexpr int kSocket = 3;
constexpr absl::Duration kWatchPeriod = absl::Milliseconds(200);

void Send(const v1::ProbeReport& report) {
  if (!google::protobuf::util::SerializeDelimitedToFileDescriptor(report, kSocket)) _exit(1);
}

// What outlasts a watch, so that frequent commands neither repeat a report nor put off a look.
struct WatchState {
  v1::GpuUsers reported;
  absl::Time last_look;
};

// Reports changes of the GPUs' users until it is stopped.
void Watch(const std::stop_token& stop, Machine& machine, const v1::ProbeCommand::Gpus& gpus,
           WatchState& state) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  const auto until_next_look = [&] {
    return absl::ToChronoNanoseconds(
        std::min(kWatchPeriod, state.last_look + kWatchPeriod - absl::Now()));
  };
  while (!sleeper.wait_for(lock, stop, until_next_look(), [&] { return stop.stop_requested(); })) {
    const v1::GpuUsers users = machine.UsersDuringCases(gpus);
    state.last_look = absl::Now();
    if (users.SerializeAsString() == state.reported.SerializeAsString()) continue;
    v1::ProbeReport report;
    *report.mutable_changed_users() = state.reported = users;
    Send(report);
  }
}

int Serve() {
  google::protobuf::io::FileInputStream input(kSocket);
  v1::ProbeCommand command;
  bool closed = false;
  const auto receive = [&] {
    command.Clear();
    return google::protobuf::util::ParseDelimitedFromZeroCopyStream(&command, &input, &closed);
  };
  if (!receive() || !command.has_start()) {
    std::fputs("hipvet-probe is started by hipvetd. To see a host's facts, run `hipvet status`.\n",
               stderr);
    return 2;
  }
  Machine machine("/", "libnvidia-ml.so.1", command.start());
  v1::ProbeReport report;
  *report.mutable_facts() = machine.facts();
  Send(report);

  WatchState state;
  std::jthread watch;
  while (receive()) {
    watch = {};
    if (command.has_watch_users()) {
      watch = std::jthread(Watch, std::ref(machine), command.watch_users(), std::ref(state));
    } else if (command.has_list_users()) {
      *report.mutable_users() = machine.UsersBeforeCases(command.list_users());
      state = {.reported = report.users(), .last_look = absl::Now()};
      Send(report);
    } else if (command.has_finish()) {
      *report.mutable_aftermath() = machine.ReadAftermath();
      Send(report);
    } else {
      return 2;
    }
  }
  return closed ? 0 : 2;
}

}  // namespace
}  // namespace hipvet::host

// NVML's destructors are slow, and nothing here needs them.
int main() { _exit(hipvet::host::Serve()); }
