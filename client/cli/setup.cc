#include "client/cli/setup.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "client/report/phrases.h"
#include "common/credentials/credentials.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

constexpr size_t kNoteWidth = 200;

}  // namespace

absl::StatusOr<std::filesystem::path> StateDir(const Options& options) {
  if (!options.state_dir.empty()) return options.state_dir;
  for (const auto& [variable, rest] :
       {std::pair{"XDG_STATE_HOME", "hipvet"}, {"HOME", ".local/state/hipvet"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && folder[0] == '/') return std::filesystem::path(folder) / rest;
  }
  return absl::FailedPreconditionError("HOME is not set, so give --state-dir");
}

absl::StatusOr<Store> StoreOf(const Options& options) {
  ASSIGN_OR_RETURN(const std::filesystem::path state_dir, StateDir(options));
  return Store(state_dir);
}

absl::StatusOr<std::vector<InventoryHost>> NamedHosts(const Options& options) {
  if (!options.names_hosts()) return absl::InvalidArgumentError("give --hosts or --inventory");
  std::vector<std::string> others;
  ASSIGN_OR_RETURN(std::vector<InventoryHost> hosts, LoadInventory(options.inventory, &others));
  if (!others.empty()) {
    std::cerr << "hipvet: left out, for having an earlier name's address and port: "
              << HostsPhrase({others.begin(), others.end()}, kNoteWidth) << "\n";
  }
  return hosts;
}

absl::StatusOr<Network> MakeNetwork(const Options& options, bool needs_tls) {
  Network network{.tls_server_name = options.tls_server_name,
                  .connect_timeout = options.connect_timeout,
                  .window = options.window};
  if (!needs_tls) return network;
  if (options.tls_dir.empty()) {
    return absl::InvalidArgumentError(
        "hosts need mutual TLS: give --tls-dir or set HIPVET_TLS_DIR (`hipvet certs init` makes "
        "one)");
  }
  ASSIGN_OR_RETURN(network.credentials, ClientCredentials(options.tls_dir));
  return network;
}

absl::StatusOr<Network> MakeNetwork(const Options& options,
                                    const std::vector<InventoryHost>& hosts) {
  return MakeNetwork(options, !std::ranges::all_of(hosts, &InventoryHost::is_unix_socket));
}

std::vector<std::string> DaemonFlags(const LocalOptions& options) {
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) flags.insert(flags.end(), {flag, value});
  };
  add("--runtime", options.runtime);
  add("--rocm-path", options.rocm_path);
  add("--simulated-gpus", options.simulated_gpus);
  add("--simulated-release", options.simulated_release);
  add("--simulated-wave-size", options.simulated_wave_size);
  add("--inject", options.inject);
  add("--deadline-scale", options.deadline_scale);
  return flags;
}

}  // namespace hipvet
