#include "client/cli/flags.h"

#include <CLI/CLI.hpp>

#include "absl/strings/str_split.h"
#include "google/protobuf/util/time_util.h"

namespace hipvet {
namespace {

constexpr uint64_t kMostHosts = 1'000'000;

google::protobuf::Duration ToProto(absl::Duration duration) {
  return google::protobuf::util::TimeUtil::NanosecondsToDuration(
      absl::ToInt64Nanoseconds(duration));
}

void MakeVariadic(CLI::Option* positional) { positional->expected(0, -1)->allow_extra_args(); }

}  // namespace

void Flags::Suite() {
  Choice("--suite", "Each includes the ones before it (default quick)",
         {"quick", "standard", "soak"}, [&spec = options_.spec](int index) {
           spec.mutable_selection()->set_suite(static_cast<v1::Suite>(v1::SUITE_QUICK + index));
         });
}

Flags& Flags::Selection() {
  v1::Selection& selection = *options_.spec.mutable_selection();
  selection.set_suite(v1::SUITE_QUICK);
  group_ = "Cases";
  MakeVariadic(Each("SELECTOR", "", "Such as memcpy or memcpy/round_trip:host=pinned (default all)",
                    [&](const std::string& text) { selection.add_selectors(text); }));
  Suite();
  Each("--exclude", "SELECTOR", "Leave these cases out", [&](const std::string& text) {
    selection.add_excludes(text);
  })->take_all();
  return *this;
}

Flags& Flags::Hosts() {
  InventoryRequest& request = options_.inventory;
  group_ = "Hosts";
  List("--hosts", "EXPR", "Such as rack[1-4]-gpu[01-16],10.0.0.9:7000", request.expressions);
  List("--inventory", "FILE", "A list, hostfile, Ansible inventory or kubectl's nodes; - is stdin",
       request.files);
  List("--group", "NAME", "Only this group of the inventory", request.groups)->needs("--inventory");
  List("--exclude-hosts", "EXPR", "Leave these hosts out", request.excludes);
  return *this;
}

void Flags::Runtime() {
  LocalOptions& daemon = options_.daemon;
  const std::vector<std::string> runtimes = {"auto", "amd", "nvidia", "simulated"};
  Choice("--runtime", "The runtime to test (default auto, which is never the simulator)", runtimes,
         [&daemon, runtimes](int index) { daemon.runtime = runtimes[index]; });
  Text("--rocm-path", "DIR", "The ROCm installation to test", daemon.rocm_path);
  Text("--simulated-gpus", "N", "How many GPUs the simulator has", daemon.simulated_gpus);
  Text("--simulated-release", "VERSION", "The HIP release that the simulator acts as",
       daemon.simulated_release);
  Text("--simulated-wave-size", "32|64", "The simulator's wave size", daemon.simulated_wave_size);
  Text("--deadline-scale", "FACTOR", "Stretch each deadline, for a slow machine",
       daemon.deadline_scale);
}

Flags& Flags::Local() {
  group_ = "This machine";
  CLI::Option* local =
      Switch("--local", "Start a private daemon here; needs no certificates", options_.local);
  for (const char* other : {"--hosts", "--inventory", "--exclude-hosts"}) local->excludes(other);
  Runtime();
  Text("--inject", "FAULT", "Add a fault to the runtime", options_.daemon.inject);
  for (CLI::Option* option : command_.get_options()) {
    if (option->get_group() == group_ && option != local) option->needs(local);
  }
  return *this;
}

Flags& Flags::Network() {
  Options& options = options_;
  group_ = "Connections";
  Text("--tls-dir", "DIR", "Holds ca.crt, tls.crt and tls.key", options.tls_dir)
      ->envname("HIPVET_TLS_DIR");
  Text("--tls-server-name", "NAME", "The name in a certificate that the hosts share",
       options.tls_server_name);
  Duration("--connect-timeout", "How long a host has to answer (default 10s)",
           [&](absl::Duration duration) { options.connect_timeout = duration; });
  Number("--window", "The most hosts connected at once (default 512)", 1, kMostHosts,
         [&](uint64_t number) { options.window = number; });
  return *this;
}

void Flags::Job() {
  Options& options = options_;
  v1::JobSpec& spec = options.spec;
  group_ = "Jobs";
  Each("--devices", "LIST", "GPUs by PCI address, UUID or ordinal (default all)",
       [&](const std::string& text) {
         const std::vector<std::string_view> devices =
             absl::StrSplit(text, absl::ByAnyChar(", "), absl::SkipEmpty());
         if (devices.empty()) throw CLI::ValidationError("it names no GPU");
         for (const std::string_view device : devices) spec.add_devices(device);
       })
      ->take_all();
  Number("--seed", "Determines all test data (default from the run's id)", 0, UINT64_MAX,
         [&](uint64_t number) { options.seed = number; });
  Number("--repeat", "Attempts at each case, each with the next seed", 1, 10'000,
         [&](uint64_t number) { spec.set_repeat(number); });
  Duration("--timeout", "The limit for each host's job, queueing included",
           [&](absl::Duration duration) { *spec.mutable_timeout() = ToProto(duration); });
  Duration("--duration", "How long the soak suite's random programs run",
           [&](absl::Duration duration) { *spec.mutable_duration() = ToProto(duration); });
  Choice("--when-busy", "Wait for a GPU in use, run beside its user, or never queue either",
         {"wait", "share", "skip"}, [&](int index) {
           spec.set_when_busy(static_cast<v1::WhenBusy>(v1::WHEN_BUSY_WAIT + index));
         });
  Switch("--drained", "No workload is expected, so take nearly all GPU memory",
         [&] { spec.set_drained(true); });
  Switch("--fail-fast", "Stop each host at its first failure", [&] { spec.set_fail_fast(true); });
  Switch("--allow-simulated", "A simulated or fault-injected host may be conformant",
         [&] { spec.set_allow_simulated(true); });
}

void Flags::Rollout() {
  v1::Expectations& expected = options_.expectations;
  v1::Staging& staging = options_.staging;
  group_ = "Rollout";
  Number("--expect-gpus", "Each host must have this many GPUs", 1, 4096,
         [&](uint64_t number) { expected.set_gpus(number); });
  Version("--expect-driver", "The driver that must be loaded", *expected.mutable_driver());
  Version("--expect-runtime", "The runtime that must load", *expected.mutable_runtime());
  Version("--expect-kernel", "The kernel that must be running", *expected.mutable_kernel());
  Version("--expect-firmware", "The firmware of every GPU", *expected.mutable_firmware());
  Duration("--wait-for-hosts", "Wait for each host to be up, as expected and with all its GPUs",
           [&](absl::Duration duration) {
             staging.set_wait_milliseconds(absl::ToInt64Milliseconds(duration));
           });
  Number("--canary", "The first N hosts go alone, and must all conform", 1, kMostHosts,
         [&](uint64_t number) { staging.set_canary(number); });
  Number("--wave", "Hosts go N at a time", 1, kMostHosts,
         [&](uint64_t number) { staging.set_wave(number); });
  Number("--max-failures", "Start no more hosts once N have failed or been lost", 0, kMostHosts,
         [&](uint64_t number) { staging.set_max_failures(std::max<uint64_t>(number, 1)); });
}

void Flags::Progress() {
  Network();
  Duration(
      "--reconnect-timeout", "How long a host lost in mid-job has to return (default 30s)",
      [&options = options_](absl::Duration duration) { options.reconnect_timeout = duration; });
  Baseline().Answers();
  Text("--events", "FILE", "Write events as they come, as JSON Lines", options_.reports.events);
  Switch("--quiet", "Show no progress", options_.quiet);
}

Flags& Flags::Run() {
  Local();
  Job();
  Rollout();
  group_ = "The run";
  Text("--run-id", "ID", "Name the run; if it exists, attach to it", options_.run_id);
  Text("--label", "TEXT", "Another name, which later runs may take",
       *options_.spec.mutable_label());
  CLI::Option* retry = Text("--retry", "RUN",
                            "Run only RUN's hosts that did not conform, and merge", options_.retry);
  CLI::Option* detach =
      Switch("--detach", "Start the jobs, print the run's id and return", options_.detach);
  Switch("--no-keep", "Leave no file for the run", options_.no_keep)->excludes(detach);
  Number("--keep-runs", "Forget old runs once there are more than this (default 1000)", 1,
         UINT32_MAX, [&kept = options_.retention](uint64_t number) { kept.runs = number; })
      ->envname("HIPVET_KEEP_RUNS");
  Number("--keep-mib", "The same once they take more MiB than this (default 1024)", 1, UINT32_MAX,
         [&kept = options_.retention](uint64_t number) { kept.bytes = number << 20; })
      ->envname("HIPVET_KEEP_MIB");
  Progress();
  for (const char* other :
       {"--hosts", "--inventory", "--exclude-hosts", "SELECTOR", "--suite", "--exclude",
        "--devices", "--seed", "--repeat", "--duration", "--drained", "--fail-fast"}) {
    retry->excludes(other);
  }
  for (const char* other :
       {"--local", "--canary", "--wave", "--max-failures", "--baseline", "--waivers", "--gate",
        "--min-conformant", "--max-slowdown", "--json", "--junit", "--markdown", "--html"}) {
    detach->excludes(other);
  }
  return StateDir();
}

Flags& Flags::TakeOver() {
  RunName("RUN", "An id or a label", options_.run);
  Progress();
  return StateDir();
}

Flags& Flags::Baseline() {
  group_ = "Verdict";
  Text("--baseline", "RUN", "Compare with this run: an id, a label or a JSON report",
       options_.baseline);
  Choice("--gate", "What fails the command: any trouble, or only what the baseline lacks",
         {"all", "regressions"},
         [&gate = options_.gate](int index) { gate.regressions_only = index == 1; });
  return *this;
}

Flags& Flags::Answers() {
  group_ = "Verdict";
  Text("--waivers", "FILE", "Failures that do not set the exit code", options_.waivers);
  Percent("--min-conformant", "Pass while this share of the hosts conforms", 100,
          options_.gate.min_conformant_percent);
  Percent("--max-slowdown", "Fail if a measurement is this much worse than the baseline's", 1e5,
          options_.gate.max_slowdown_percent);
  Json();
  Text("--junit", "FILE", "Write JUnit XML", options_.reports.junit);
  Text("--markdown", "FILE", "Write a summary for CI", options_.reports.markdown);
  Text("--html", "FILE", "Write one self-contained page", options_.reports.html);
  Switch("--verbose", "Print every group, host and case", options_.verbose);
  return *this;
}

Flags& Flags::Json() {
  group_ = "Output";
  Text("--json", "FILE", "Write JSON; - is stdout", options_.reports.json);
  return *this;
}

Flags& Flags::StateDir() {
  group_ = "OPTIONS";
  Text("--state-dir", "DIR", "Holds runs and compiled kernels (default ~/.local/state/hipvet)",
       options_.state_dir)
      ->envname("HIPVET_STATE_DIR");
  return *this;
}

Flags& Flags::RunName(const char* name, const char* help, std::string& value) {
  Text(name, "", help, value)->required();
  return *this;
}

Flags& Flags::RunNames() {
  List("RUN", "", "Ids or labels", options_.runs)->expected(1, -1)->allow_extra_args()->required();
  return *this;
}

Flags& Flags::Selftest() {
  Options& options = options_;
  MakeVariadic(List("FAULT", "", "Only these faults, whatever their suite", options.faults));
  Suite();
  Number("--seed", "Determines all test data (default 1)", 0, UINT64_MAX,
         [&](uint64_t number) { options.seed = number; });
  Number("--jobs", "Faults at a time, on the simulator (default one for each CPU)", 1, 64,
         [&](uint64_t number) { options.jobs = number; });
  Switch("--drained", "No workload is expected, so take nearly all GPU memory",
         [&] { options.spec.set_drained(true); });
  Switch("--list", "Print the faults, and run none", options.explain);
  group_ = "This machine";
  Runtime();
  return Json().StateDir();
}

Flags& Flags::Explain() {
  Switch("--explain", "Print each scenario's rule and its source", options_.explain);
  return *this;
}

Flags& Flags::Fold() {
  Switch("--fold", "Print one expression instead", options_.fold);
  return *this;
}

Flags& Flags::Limit() {
  Number("--limit", "The newest N, of each host with --hosts (default 20)", 1, 1000,
         [&options = options_](uint64_t number) { options.limit = number; });
  return *this;
}

}  // namespace hipvet
