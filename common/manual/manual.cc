#include "common/manual/manual.h"

#include <CLI/CLI.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/version.h"

namespace hipvet {
namespace {

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"\n", "\n\\&"}});
}

// `\&` keeps a line that starts with a dot from being a request.
std::string Line(std::string_view text) { return absl::StrCat("\\&", Escaped(text), "\n"); }

std::string Synopsis(const CLI::App& command, const std::string& path) {
  std::string text = absl::StrCat("\\fB", path, "\\fR");
  if (!command.get_subcommands({}).empty()) text += " \\fICOMMAND\\fR";
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_positional()) continue;
    const std::string name = absl::StrCat("\\fI", option->get_single_name(), "\\fR");
    text += option->get_required() ? " " + name : " [" + name + "...]";
  }
  return text + " [\\fIOPTIONS\\fR]\n";
}

std::string Flags(const CLI::App& command) {
  std::string text;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty() || option == command.get_help_ptr()) continue;
    absl::StrAppend(&text, ".TP\n\\fB", option->get_positional() ? "" : "\\-\\-",
                    Escaped(option->get_single_name()), "\\fR");
    if (option->get_items_expected_max() > 0) {
      absl::StrAppend(&text, " \\fI", Escaped(option->get_type_name()), "\\fR");
    }
    absl::StrAppend(&text, "\n", Line(FlagHelp(*option)));
  }
  return text;
}

std::string Subcommands(const CLI::App& command, const std::string& path) {
  std::string text;
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    const std::string longer = absl::StrCat(path, " ", Escaped(subcommand->get_name()));
    absl::StrAppend(&text, ".SS ", Synopsis(*subcommand, longer),
                    Line(subcommand->get_description() + "."), Flags(*subcommand),
                    Subcommands(*subcommand, longer));
  }
  return text;
}

}  // namespace

std::string FlagHelp(const CLI::Option& option) {
  std::string help = option.get_description();
  if (!option.get_default_str().empty()) help += " (default " + option.get_default_str() + ")";
  if (!option.get_envname().empty()) help += "; also $" + option.get_envname();
  return help;
}

std::string ManualPage(const CLI::App& app, int section) {
  const std::string& name = app.get_name();
  std::string page =
      absl::StrCat(".TH ", absl::AsciiStrToUpper(name), " ", section, " \"\" \"hipvet ", kVersion,
                   "\"\n.nh\n.ad l\n.SH NAME\n", name, " \\- ", Escaped(app.get_description()),
                   "\n.SH SYNOPSIS\n", Synopsis(app, name), ".SH OPTIONS\n", Flags(app));
  if (const std::string commands = Subcommands(app, name); !commands.empty()) {
    absl::StrAppend(&page, ".SH COMMANDS\n", commands);
  }
  if (!app.get_footer().empty()) absl::StrAppend(&page, ".SH NOTES\n", Line(app.get_footer()));
  return page;
}

void AddManualFlag(CLI::App& app, int section) {
  const auto print = [&app, section] {
    std::cout << ManualPage(app, section);
    throw CLI::Success();
  };
  app.add_flag_callback("--manual", print)->group("")->configurable(false)->trigger_on_parse();
}

}  // namespace hipvet
