#include "client/cli/completion.h"

#include <CLI/CLI.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace hipvet {
namespace {

constexpr std::string_view kScript = R"sh(# Completion of hipvet, for bash.
_hipvet() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local command='' flags='' words='' word
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$command $word" in @NESTING@) command+=" $word" ;; esac
  done
  case $command in
@COMMANDS@  esac
  case "$command $previous" in
@VALUES@    *) [[ $current == -* ]] && words=$flags ;;
  esac
  case $words in
    FILE) compopt -o default 2>/dev/null; COMPREPLY=(); return ;;
    DIR | PKI) compopt -o dirnames 2>/dev/null; COMPREPLY=(); return ;;
    SELECTOR) words=$("$1" list --suite soak 2>/dev/null | cut -d: -f1 | sort -u) ;;
    FAULT) words=$("$1" selftest --list 2>/dev/null | cut -d' ' -f1) ;;
    RUN | BEFORE)
      compopt -o default 2>/dev/null
      words=$("$1" runs 2>/dev/null | tail -n +2 | cut -d' ' -f1)
      ;;
    *'|'*) words=${words//|/ } ;;
    [A-Z]*) words='' ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -F _hipvet hipvet
)sh";

// The arms of the script's three `case` statements.
struct Arms {
  std::string nesting;
  std::string commands;
  std::string values;
};

void Collect(const CLI::App& command, const std::string& path, Arms& arms) {
  std::string flags;
  std::string words;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    if (option->get_positional()) {
      if (words.empty()) words = option->get_single_name();
      continue;
    }
    const std::string flag = "--" + option->get_single_name();
    absl::StrAppend(&flags, flag, " ");
    if (option->get_items_expected_max() == 0) continue;
    absl::StrAppend(&arms.values, "    '", path, " ", flag, "') words='", option->get_type_name(),
                    "' ;;\n");
  }
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    const std::string longer = absl::StrCat(path, " ", subcommand->get_name());
    absl::StrAppend(&words, subcommand->get_name(), " ");
    absl::StrAppend(&arms.nesting, arms.nesting.empty() ? "'" : " | '", longer, "'");
    Collect(*subcommand, longer, arms);
  }
  absl::StrAppend(&arms.commands, "    '", path, "') flags='", flags, "' words='", words, "' ;;\n");
}

}  // namespace

std::string BashCompletion(const CLI::App& app) {
  Arms arms;
  Collect(app, "", arms);
  return absl::StrReplaceAll(
      kScript,
      {{"@NESTING@", arms.nesting}, {"@COMMANDS@", arms.commands}, {"@VALUES@", arms.values}});
}

}  // namespace hipvet
