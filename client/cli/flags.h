#ifndef HIPVET_CLIENT_CLI_FLAGS_H_
#define HIPVET_CLIENT_CLI_FLAGS_H_

#include <functional>
#include <string>
#include <vector>

#include "client/cli/options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace hipvet {

// Adds groups of flags to a subcommand. Its help, manual and completion all come from them.
class Flags {
 public:
  Flags(CLI::App& command, Options& options) : command_(command), options_(options) {}

  Flags& Selection();
  Flags& Hosts();
  Flags& Local();
  Flags& Network();
  Flags& Baseline();
  Flags& Answers();
  Flags& Json();
  Flags& StateDir();
  Flags& RunName(const char* name, const char* help, std::string& value);

  // What only one or two subcommands take.
  Flags& Run();
  Flags& TakeOver();
  Flags& RunNames();
  Flags& Selftest();
  Flags& Explain();
  Flags& Fold();
  Flags& Limit();

 private:
  template <typename T>
  using Setter = std::function<void(T)>;

  void Suite();
  void Job();
  void Rollout();
  void Runtime();
  void Progress();

  // Each adds one flag to the current group.
  CLI::Option* Each(const char* name, const char* type, const char* help,
                    const Setter<const std::string&>& take);
  CLI::Option* Text(const char* name, const char* type, const char* help, std::string& value);
  CLI::Option* Version(const char* name, const char* help, std::string& value);
  CLI::Option* List(const char* name, const char* type, const char* help,
                    std::vector<std::string>& values);
  CLI::Option* Choice(const char* name, const char* help, const std::vector<std::string>& choices,
                      const Setter<int>& set);
  CLI::Option* Number(const char* name, const char* help, uint64_t least, uint64_t most,
                      const Setter<uint64_t>& set);
  CLI::Option* Percent(const char* name, const char* help, double most,
                       std::optional<double>& value);
  CLI::Option* Duration(const char* name, const char* help, const Setter<absl::Duration>& set);
  CLI::Option* Switch(const char* name, const char* help, const std::function<void()>& set);
  CLI::Option* Switch(const char* name, const char* help, bool& value);

  CLI::App& command_;
  Options& options_;
  std::string group_ = "OPTIONS";
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_FLAGS_H_
