#ifndef HIPVET_CLIENT_CLI_COMPLETION_H_
#define HIPVET_CLIENT_CLI_COMPLETION_H_

#include <string>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace hipvet {

// A script that completes `app`'s subcommands, flags and their values, selectors and runs.
std::string BashCompletion(const CLI::App& app);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_COMPLETION_H_
