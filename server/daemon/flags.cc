#include "server/daemon/flags.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/catalog.h"
#include "common/installation.h"
#include "common/manual/manual.h"
#include "common/text/text_file.h"
#include "common/version.h"

namespace hipvet::daemon {
namespace {

// The flags that are not settings as they stand.
struct Flags {
  std::vector<std::string> listen = {"[::]:7461"};
  std::string runtime = "auto";
  std::string rocm_path;
  std::string inject;
  uint32_t simulated_gpus = 2;
  std::string simulated_release;
  uint32_t simulated_wave_size = 64;
  uint32_t history_days = 90;
  uint32_t history_mib = 256;
};

// CLI11 would take a file with a byte-order mark or other line ends for something else, and does
// not say plainly that a key is unknown.
class ConfigFile : public CLI::ConfigTOML {
 public:
  explicit ConfigFile(const CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream&) const override {
    const auto path = app_.get_config_ptr()->as<std::string>();
    const absl::StatusOr<std::string> text = ReadTextFile(path);
    if (!text.ok()) throw CLI::ConfigError(std::string(text.status().message()));
    std::istringstream lines(*text);
    std::vector<CLI::ConfigItem> items = CLI::ConfigTOML::from_config(lines);
    for (const CLI::ConfigItem& item : items) {
      if (item.parents.empty() && app_.get_option_no_throw("--" + item.name) != nullptr) continue;
      throw CLI::ConfigError(absl::StrCat(
          path, ": there is no setting '", item.parents.empty() ? item.name : item.parents[0],
          "'; write flags without sections, as in expect-gpus = 8"));
    }
    return items;
  }

 private:
  const CLI::App& app_;
};

const std::map<std::string, v1::Platform>& Platforms() {
  static const std::map<std::string, v1::Platform> platforms = {
      {"auto", v1::PLATFORM_UNSPECIFIED},
      {"amd", v1::PLATFORM_AMD},
      {"nvidia", v1::PLATFORM_NVIDIA},
      {"simulated", v1::PLATFORM_SIMULATED}};
  return platforms;
}

std::string CheckHostAndPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  const std::string host = address.substr(0, colon);
  uint32_t port = 0;
  // Any other colon would begin one of gRPC's schemes, such as an abstract socket's.
  const bool plain = host.find(':') == std::string::npos || host.starts_with('[');
  const bool valid = colon != std::string::npos && colon > 0 && plain &&
                     absl::SimpleAtoi(address.substr(colon + 1), &port) && port < 65536;
  return valid ? "" : absl::StrCat("'", address, "' is not HOST:PORT");
}

std::string CheckFault(const std::string& name) {
  for (const v1::Fault& fault : BuiltInCatalog().faults()) {
    if (fault.name() == name) return "";
  }
  return absl::StrCat("there is no fault '", name, "'; `hipvet selftest` shows them");
}

void AddServingFlags(CLI::App& app, Flags& flags, Settings& settings) {
  app.option_defaults()->group("Serving");
  app.add_option("--listen", flags.listen, "HOST:PORT, unix:PATH, or one of each")
      ->type_name("ADDRESS")
      ->default_str(flags.listen[0]);
  app.add_option("--tls-dir", settings.tls_dir, "The folder of ca.crt, tls.crt and tls.key")
      ->type_name("DIR");
  app.add_option("--allow-operator", settings.operators,
                 "A client that may start jobs. With an allow-list, no other may call")
      ->type_name("NAME")
      ->default_str("");
  app.add_option("--allow-viewer", settings.viewers, "A client that may only look")
      ->type_name("NAME")
      ->default_str("");
  app.add_option("--socket-group", settings.socket_group, "A group that may use the Unix socket")
      ->type_name("NAME");
  app.add_option("--metrics-listen", settings.metrics_address,
                 "Serve Prometheus metrics here, over plain HTTP")
      ->type_name("HOST:PORT")
      ->check(CheckHostAndPort);
  app.add_option("--max-queue", settings.max_queue, "How many jobs may wait")
      ->check(CLI::Range(0, 128));
  app.add_option("--max-request-rate", settings.max_request_rate,
                 "Requests a second for each client")
      ->check(CLI::Range(1, 1'000'000));
}

void AddStateFlags(CLI::App& app, Flags& flags, Settings& settings) {
  app.option_defaults()->group("State");
  app.add_option("--state-dir", settings.state_dir, "Where the journal is kept")
      ->type_name("DIR")
      ->required();
  app.add_option("--cache-dir", settings.cache_dir,
                 "Where compiled kernels are kept, if not in the state folder")
      ->type_name("DIR");
  app.add_option("--lock-dir", settings.lock_dir,
                 "Where this host's daemons lock GPUs, if not in /dev/shm")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""));
  app.add_option("--history-days", flags.history_days, "How long ended jobs are kept")
      ->check(CLI::Range(1, 36'500));
  app.add_option("--history-mib", flags.history_mib, "How much of them is kept")
      ->check(CLI::Range(1, 1 << 20));
}

void AddRuntimeFlags(CLI::App& app, Flags& flags, Settings& settings) {
  app.option_defaults()->group("Runtime");
  app.add_option("--runtime", flags.runtime, "Which runtime to test")
      ->check(CLI::IsMember(Platforms()));
  app.add_option("--rocm-path", flags.rocm_path, "The ROCm installation to test")->type_name("DIR");
  app.add_option("--expect-gpus", settings.expected_gpus,
                 "How many physical GPUs the host should have")
      ->default_str("");
  app.add_option("--deadline-scale", settings.deadline_scale, "Multiplies every deadline")
      ->check([](const std::string& text) {
        double scale = 0;
        const bool valid = absl::SimpleAtod(text, &scale) && scale > 0 && scale <= 1e6;
        return valid ? "" : "it must be a positive number, up to a million";
      });
  app.add_option("--inject", flags.inject, "Add a known fault to the runtime")
      ->type_name("FAULT")
      ->check(CheckFault);
  app.add_option("--simulated-gpus", flags.simulated_gpus, "How many GPUs the simulator has")
      ->check(CLI::Range(1, 64));
  app.add_option("--simulated-release", flags.simulated_release,
                 "The HIP release that it acts as, if not the newest");
  app.add_option("--simulated-wave-size", flags.simulated_wave_size, "Its wave size")
      ->check(CLI::IsMember({32, 64}));
  app.add_option("--simulated-driver", settings.simulated_driver, "Its driver's version");
  app.add_option("--simulated-firmware", settings.simulated_firmware, "Its firmware's version");
}

void SetListeners(const Flags& flags, Settings& settings) {
  for (const std::string& address : flags.listen) {
    const bool local = address.starts_with("unix:");
    std::string problem = local ? "" : CheckHostAndPort(address);
    if (address == "unix:") problem = "unix: needs a path";
    if (!(local ? settings.unix_socket.empty() : settings.tcp_address.empty())) {
      problem = "give at most one HOST:PORT and one unix:PATH";
    }
    if (!problem.empty()) throw CLI::ValidationError("--listen", problem);
    if (local) {
      settings.unix_socket = address.substr(address.find(':') + 1);
    } else {
      settings.tcp_address = address;
    }
  }
  if (!settings.tcp_address.empty() && settings.tls_dir.empty()) {
    throw CLI::ValidationError(
        "--tls-dir", "TCP always needs mutual TLS; make certificates with `hipvet certs`");
  }
}

void Complete(const Flags& flags, Settings& settings) {
  SetListeners(flags, settings);
  if (settings.state_dir.empty()) throw CLI::ValidationError("--state-dir", "it is empty");
  v1::RuntimeOptions& runtime = settings.runtime;
  runtime.set_platform(Platforms().at(flags.runtime));
  runtime.set_rocm_path(flags.rocm_path);
  runtime.set_inject(flags.inject);
  const bool simulated = runtime.platform() == v1::PLATFORM_SIMULATED;
  if (simulated) {
    runtime.set_simulated_gpus(flags.simulated_gpus);
    runtime.set_simulated_release(flags.simulated_release);
    runtime.set_simulated_wave_size(flags.simulated_wave_size);
  }
  if (settings.cache_dir.empty()) settings.cache_dir = settings.state_dir / "kernels";
  // Of the places that every user can write to, only /dev/shm is neither made private to services
  // nor swept by age. Simulated GPUs are the daemon's own.
  if (settings.lock_dir.empty()) settings.lock_dir = simulated ? settings.state_dir : "/dev/shm";
  settings.history_age = absl::Hours(24) * flags.history_days;
  settings.history_bytes = int64_t{flags.history_mib} << 20;
  settings.worker_program = InstalledFile("bin/hipvet-worker");
  settings.probe_program = InstalledFile("bin/hipvet-probe");
}

}  // namespace

std::variant<Settings, int> ParseFlags(int argc, const char* const* argv) {
  CLI::App app("Tests this host's GPU runtime when a hipvet client asks.", "hipvetd");
  app.set_version_flag("--version", absl::StrCat("hipvetd ", kVersion));
  app.set_config("--config", "", "A TOML file of these options. Flags override it")
      ->type_name("FILE");
  AddManualFlag(app, 8);
  app.config_formatter(std::make_shared<ConfigFile>(app));
  app.allow_config_extras(CLI::config_extras_mode::error);
  app.option_defaults()->always_capture_default();
  Flags flags;
  Settings settings;
  AddServingFlags(app, flags, settings);
  AddStateFlags(app, flags, settings);
  AddRuntimeFlags(app, flags, settings);
  try {
    app.parse(argc, argv);
    Complete(flags, settings);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return settings;
}

}  // namespace hipvet::daemon
