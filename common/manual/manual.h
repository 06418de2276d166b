#ifndef HIPVET_COMMON_MANUAL_MANUAL_H_
#define HIPVET_COMMON_MANUAL_MANUAL_H_

#include <string>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace hipvet {

// A flag's description, with its default and its environment variable.
std::string FlagHelp(const CLI::Option& option);

// A manual page in roff, made from the definitions that `app` parses with.
std::string ManualPage(const CLI::App& app, int section);

// Adds a hidden `--manual`, which prints that page as `--help` prints the help.
void AddManualFlag(CLI::App& app, int section);

}  // namespace hipvet

#endif  // HIPVET_COMMON_MANUAL_MANUAL_H_
