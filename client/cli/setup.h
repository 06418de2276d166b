// What several subcommands make of their options.

#ifndef HIPVET_CLIENT_CLI_SETUP_H_
#define HIPVET_CLIENT_CLI_SETUP_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/options.h"
#include "client/fleet/connection.h"
#include "client/store/store.h"

namespace hipvet {

absl::StatusOr<std::filesystem::path> StateDir(const Options& options);
absl::StatusOr<Store> StoreOf(const Options& options);

// The hosts of `--hosts` and `--inventory`, one of which must be there.
absl::StatusOr<std::vector<InventoryHost>> NamedHosts(const Options& options);

// It has credentials if `needs_tls`.
absl::StatusOr<Network> MakeNetwork(const Options& options, bool needs_tls);
absl::StatusOr<Network> MakeNetwork(const Options& options,
                                    const std::vector<InventoryHost>& hosts);

// For hipvetd.
std::vector<std::string> DaemonFlags(const LocalOptions& options);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_SETUP_H_
