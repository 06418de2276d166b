// The subcommands. Each gives its exit code; an error is a usage or configuration error.

#ifndef HIPVET_CLIENT_CLI_COMMANDS_H_
#define HIPVET_CLIENT_CLI_COMMANDS_H_

#include "absl/status/statusor.h"
#include "client/cli/options.h"

namespace hipvet {

absl::StatusOr<int> RunCommand(const Options& options);
absl::StatusOr<int> AttachCommand(const Options& options);
absl::StatusOr<int> CancelCommand(const Options& options);
absl::StatusOr<int> ReportCommand(const Options& options);
absl::StatusOr<int> DiffCommand(const Options& options);
absl::StatusOr<int> RunsCommand(const Options& options);
absl::StatusOr<int> ForgetCommand(const Options& options);
absl::StatusOr<int> ListCommand(const Options& options);
absl::StatusOr<int> HostsCommand(const Options& options);
absl::StatusOr<int> StatusCommand(const Options& options);
absl::StatusOr<int> SelftestCommand(const Options& options);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_COMMANDS_H_
