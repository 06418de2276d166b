#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_split.h"
#include "client/certs/command.h"
#include "client/cli/commands.h"
#include "client/cli/completion.h"
#include "client/cli/flags.h"
#include "client/report/safe_text.h"
#include "common/manual/manual.h"
#include "common/version.h"

namespace hipvet {
namespace {

constexpr char kFooter[] =
    "Exit codes: 0 every host is conformant; 1 some host is nonconformant; 2 a usage or "
    "configuration error; 3 no host is nonconformant, but some are inconclusive.";

// Without CLI11's lists of the flags that each flag needs and excludes.
struct HelpFormatter final : CLI::Formatter {
  HelpFormatter() {
    column_width(42);
    long_option_alignment_ratio(1.0F / 7);
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_positional() || option->get_items_expected_max() == 0) return "";
    return " " + option->get_type_name();
  }
  std::string make_option_desc(const CLI::Option* option) const override {
    return FlagHelp(*option);
  }
};

class Program {
 public:
  Program() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "hipvet " + std::string(kVersion));
    AddManualFlag(app_, 1);
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.failure_message([](const CLI::App*, const CLI::Error& error) {
      return "hipvet: " + SafeText(error.what()) + "\nAdd --help for the options.\n";
    });

    Add("run", "Vet hosts, or this machine", RunCommand).Selection().Hosts().Run();
    Add("status", "Show each host's GPUs, versions and load", StatusCommand)
        .Hosts()
        .Local()
        .Network()
        .Json()
        .StateDir();
    Add("hosts", "Print the inventory, one name a line", HostsCommand).Hosts().Fold();
    Add("list", "Print the names of cases; needs no GPU or daemon", ListCommand)
        .Selection()
        .Explain();
    Add("runs", "List the kept runs, or with --hosts the daemons' own jobs", RunsCommand)
        .Limit()
        .Hosts()
        .Network()
        .StateDir();
    Add("attach", "Take a run over, and wait for its verdict", AttachCommand).TakeOver();
    Add("cancel", "Stop a run's jobs, and collect what they have", CancelCommand).TakeOver();
    Add("forget", "Delete kept runs", ForgetCommand).RunNames().StateDir();
    Add("report", "Report a run again, without the network", ReportCommand)
        .RunName("RUN", "An id, a label or a JSON report", options_.run)
        .Baseline()
        .Answers()
        .StateDir();
    Add("diff", "Show what changed from one run to another", DiffCommand)
        .RunName("BEFORE", "An id, a label or a JSON report", options_.baseline)
        .RunName("AFTER", "The same", options_.run)
        .Answers()
        .StateDir();
    Add("selftest", "Inject every known fault here, and show which case caught it", SelftestCommand)
        .Selftest();
    AddCertsCommand(app_, exit_code_);

    CLI::App* completion = app_.add_subcommand("completion", "Print a shell's completion script");
    completion->add_option("SHELL")->required()->check(CLI::IsMember({"bash"}));
    completion->callback([this] { std::cout << BashCompletion(app_); });
    // Last, since subcommands inherit it.
    app_.footer(kFooter);
    for (const char* name : {"run", "attach", "report"}) app_.get_subcommand(name)->footer(kFooter);
  }

  int Main(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::RequiredError& error) {
      if (!app_.get_subcommands().empty()) return Refuse(error);
      if (argc > 1) std::cerr << "hipvet: '" << SafeText(argv[1]) << "' is not a command\n";
      std::cerr << app_.help();
      return kExitUsage;
    } catch (const CLI::ParseError& error) {
      return Refuse(error);
    }
    return exit_code_;
  }

 private:
  Flags Add(const char* name, const char* help, absl::StatusOr<int> (*command)(const Options&)) {
    CLI::App* subcommand = app_.add_subcommand(name, help);
    subcommand->callback([this, command] {
      const absl::StatusOr<int> result = command(options_);
      exit_code_ = result.value_or(kExitUsage);
      for (const std::string_view line :
           absl::StrSplit(result.status().message(), '\n', absl::SkipEmpty())) {
        std::cerr << "hipvet: " << SafeText(line) << "\n";
      }
    });
    return {*subcommand, options_};
  }

  int Refuse(const CLI::ParseError& error) { return app_.exit(error) == 0 ? 0 : kExitUsage; }

  CLI::App app_{"Checks that the GPU runtime on every host still behaves.", "hipvet"};
  Options options_;
  int exit_code_ = 0;
};

}  // namespace
}  // namespace hipvet

int main(int argc, char** argv) {
  // gRPC logs each failed handshake, which the report explains better.
  absl::InitializeLog();
  absl::SetStderrThreshold(std::getenv("GRPC_VERBOSITY") == nullptr ? absl::LogSeverity::kFatal
                                                                    : absl::LogSeverity::kInfo);
  int exit_code = hipvet::Program().Main(argc, argv);
  if (!std::cout.flush() && exit_code == 0 && errno != EPIPE) {
    std::perror("hipvet: standard output");
    exit_code = hipvet::kExitUsage;
  }
  std::_Exit(exit_code);  // gRPC's threads are still running, and would race static destructors.
}
