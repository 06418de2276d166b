// hipvet-probe: reads what the machine says of itself for hipvetd. See probe.proto.

#include <unistd.h>

#include <cstdio>
#include <optional>
#include <string>
#include <thread>

#include "absl/synchronization/notification.h"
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

// Reports changes of the GPUs' users for as long as it exists.
class Watch {
 public:
  Watch(Machine& machine, const v1::ProbeCommand::Gpus& gpus, v1::GpuUsers& reported)
      : thread_([this, &machine, gpus, &reported] {
          while (!stop_.WaitForNotificationWithTimeout(kWatchPeriod)) {
            v1::ProbeReport report;
            *report.mutable_changed_users() = machine.UsersDuringCases(gpus);
            if (report.changed_users().SerializeAsString() == reported.SerializeAsString())
              continue;
            reported = report.changed_users();
            Send(report);
          }
        }) {}
  ~Watch() { stop_.Notify(); }

 private:
  absl::Notification stop_;
  std::jthread thread_;
};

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

  v1::GpuUsers users;
  std::optional<Watch> watch;
  while (receive()) {
    watch.reset();
    if (command.has_watch_users()) {
      watch.emplace(machine, command.watch_users(), users);
    } else if (command.has_list_users()) {
      *report.mutable_users() = users = machine.UsersBeforeCases(command.list_users());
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
