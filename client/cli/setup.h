// What several subcommands make of their options.

#ifndef HIPVET_CLIENT_CLI_SETUP_H_
#define HIPVET_CLIENT_CLI_SETUP_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/options.h"
#include "client/fleet/connection.h"

namespace hipvet {

absl::StatusOr<std::filesystem::path> StateDir(const Options& options);

// The hosts of `--hosts` and `--inventory`, one of which must be there.
absl::StatusOr<std::vector<InventoryHost>> NamedHosts(const Options& options);

// It has credentials if `needs_tls`.
absl::StatusOr<Network> MakeNetwork(const Options& options, bool needs_tls);
absl::StatusOr<Network> MakeNetwork(const Options& options,
                                    const std::vector<InventoryHost>& hosts);

// For hipvetd.
std::vector<std::string> DaemonFlags(const LocalOptions& options);

// Writes a whole file, or standard output for "-".
absl::Status WriteOutput(const std::string& path, std::string_view content);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_SETUP_H_
