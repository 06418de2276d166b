// Stands in for hipvet-worker or hipvet-probe, by its name, and misbehaves as stage.h describes.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <random>
#include <sstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/files/descriptor.h"
#include "common/files/files.h"
#include "common/installation.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "hipvet/v1/probe.pb.h"
#include "hipvet/v1/worker.pb.h"

namespace hipvet {
namespace {

constexpr int kSocket = 3;

std::string Read(std::string_view name) { return ReadFile(InstalledFile(name)).value_or(""); }
std::string Address(uint32_t gpu) { return absl::StrFormat("0000:%02x:00.0", 0xa0 + gpu); }

// Two, where the daemon asks for a real runtime.
uint32_t GpuCount(uint32_t simulated) { return simulated > 0 ? simulated : 2; }

void Trace(std::string_view line) {
  const Descriptor file(open(InstalledFile("trace").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600));
  WriteAll(file.get(), absl::StrCat(getpid(), " ", line, "\n")).IgnoreError();
}

void Send(const google::protobuf::Message& message) {
  if (!google::protobuf::util::SerializeDelimitedToFileDescriptor(message, kSocket)) _exit(1);
}

bool Receive(google::protobuf::Message& message) {
  static google::protobuf::io::FileInputStream input(kSocket);
  message.Clear();
  return google::protobuf::util::ParseDelimitedFromZeroCopyStream(&message, &input, nullptr);
}

std::string ActionAt(std::string_view script, std::string_view moment, std::string_view gpus) {
  for (const std::string_view line : absl::StrSplit(script, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    const bool is_case = moment.find('/') != std::string::npos && !moment.starts_with("worker/");
    if ((words[0] == moment || (words[0] == "cases" && is_case)) &&
        (words.size() < 3 || words[2] == gpus)) {
      return words[1];
    }
  }
  return "";
}

// Does what needs no message, and returns the action.
std::string Act(std::string_view script, std::string_view moment, std::string_view gpus = "") {
  std::string action = ActionAt(script, moment, gpus);
  if (action == "fork" && fork() == 0) {
    close(kSocket);
    Trace("child");
    while (true) pause();
  }
  if (action == "hang" || action == "fork") {
    Trace(absl::StrCat("hanging ", gpus));
    while (ActionAt(Read("script"), moment, gpus) == action) absl::SleepFor(absl::Milliseconds(10));
  }
  if (action == "flood") {
    for (int i = 0; i < 1024; ++i) WriteAll(1, std::string(64 << 10, '\xff')).IgnoreError();
  }
  if (action == "crash" || action == "flood") {
    WriteAll(2, "last words\n").IgnoreError();
    raise(SIGUSR1);
  }
  if (action == "quit") _exit(0);
  if (action == "slow") absl::SleepFor(absl::Milliseconds(1));
  if (action.starts_with("garbage")) {
    std::mt19937 random(std::hash<std::string>()(action));
    std::string bytes(2 << 20, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    WriteAll(kSocket, bytes).IgnoreError();
  }
  return action;
}

void RunBatch(const v1::WorkerCommand::Batch& batch) {
  const std::string gpus = absl::StrJoin(batch.gpus(), ",");
  Trace(absl::StrFormat("batch gpus=%s seed=%d shared=%d drained=%d first=%s", gpus, batch.seed(),
                        batch.shared(), batch.drained(), batch.cases(0).name()));
  const std::string script = Read("script");
  for (const v1::WorkerCommand::PlannedCase& planned : batch.cases()) {
    v1::WorkerReport report;
    report.set_began(planned.index());
    Send(report);
    const std::string action = Act(script, planned.name(), gpus);
    v1::Result& result = *report.mutable_ended()->mutable_result();
    result.add_cases(planned.index() + (action == "stray" ? 1 : 0));
    result.set_outcome(v1::OUTCOME_PASS);
    if (action == "unsupported") result.set_outcome(v1::OUTCOME_UNSUPPORTED);
    if (action == "fail" || action == "spent" || action == "verbose") {
      result.set_outcome(v1::OUTCOME_FAIL);
      result.set_reason("as scripted");
    }
    if (action == "verbose") {
      result.mutable_evidence()->set_output(planned.name() + std::string(100'000, '.'));
    }
    report.mutable_ended()->set_spent(action == "spent");
    Send(report);
    if (action == "spent") _exit(9);
  }
}

int Worker() {
  v1::WorkerCommand command;
  if (!Receive(command)) return 2;
  Trace("load");
  const std::string action = Act(Read("script"), "load");
  v1::WorkerReport report;
  report.mutable_ready()->set_platform(v1::PLATFORM_SIMULATED);
  report.mutable_ready()->set_version("7.0");
  const uint32_t first = action == "lose_gpu" ? 1 : 0;
  for (uint32_t gpu = first; gpu < GpuCount(command.start().runtime().simulated_gpus()); ++gpu) {
    v1::Device& device = *report.mutable_ready()->add_devices();
    device.set_ordinal(gpu - first);
    device.set_pci_address(action == "partition" ? absl::StrCat("0000:a0:00.", gpu) : Address(gpu));
    device.set_uuid(absl::StrCat("GPU-abc", gpu));
  }
  Send(report);
  while (Receive(command)) RunBatch(command.batch());
  return Act(Read("script"), "exit") == "fail" ? 3 : 0;
}

v1::GpuUsers Users(const v1::ProbeCommand::Gpus& asked) {
  v1::GpuUsers users;
  std::istringstream lines(Read("users"));
  std::string name;
  for (uint32_t gpu = 0, pid = 0; lines >> gpu >> pid >> name;) {
    if (std::ranges::count(asked.pci_addresses(), Address(gpu)) == 0) continue;
    v1::Gpu& used = *users.add_gpus();
    used.set_pci_address(Address(gpu));
    if (name == "?") continue;
    used.add_users()->set_pid(pid);
    used.mutable_users(0)->set_name(name);
  }
  return users;
}

int Probe() {
  v1::ProbeCommand command;
  if (!Receive(command)) return 2;
  Act(Read("script"), "facts");
  v1::ProbeReport report;
  v1::Aftermath aftermath;
  aftermath.add_kernel_log("amdgpu: a line of the kernel's log");
  report.mutable_facts()->mutable_host()->set_hostname("stage");
  for (uint32_t gpu = 0; gpu < GpuCount(command.start().simulated_gpus()); ++gpu) {
    v1::Adapter& adapter = *report.mutable_facts()->add_adapters();
    adapter.set_in_driver(true);
    adapter.mutable_gpu()->set_pci_address(Address(gpu));
    adapter.mutable_gpu()->set_vendor(v1::PLATFORM_SIMULATED);
    adapter.mutable_gpu()->mutable_errors()->set_uncorrectable(0);
    *aftermath.add_gpus() = adapter.gpu();
  }
  Send(report);

  // Commands come in pairs, so a thread reads them while this one watches.
  std::mutex mutex;
  std::optional<v1::ProbeCommand::Gpus> watching;
  std::thread([&] {
    while (Receive(command)) {
      const std::lock_guard lock(mutex);
      watching.reset();
      if (command.has_watch_users()) watching = command.watch_users();
      if (command.has_list_users()) *report.mutable_users() = Users(command.list_users());
      if (command.has_finish()) {
        const bool damaged = Act(Read("script"), "finish") == "fail";
        aftermath.mutable_gpus(0)->mutable_errors()->set_uncorrectable(damaged ? 1 : 0);
        *report.mutable_aftermath() = aftermath;
      }
      if (!watching) Send(report);
    }
    _exit(0);
  }).detach();
  for (std::string told;; absl::SleepFor(absl::Milliseconds(10))) {
    const std::lock_guard lock(mutex);
    if (!watching) continue;
    Act(Read("script"), "watch");
    *report.mutable_changed_users() = Users(*watching);
    if (std::exchange(told, report.SerializeAsString()) != report.SerializeAsString()) Send(report);
  }
}

}  // namespace
}  // namespace hipvet

int main(int, char** argv) {
  _exit(std::string_view(argv[0]).ends_with("probe") ? hipvet::Probe() : hipvet::Worker());
}
