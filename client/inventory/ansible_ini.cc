#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/inventory/formats.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool IsSection(std::string_view line) {
  return line.starts_with('[') && line.find(']') == line.size() - 1 &&
         !IsIpv6Address(line.substr(1, line.size() - 2));
}

// Such as `gpu[01:16]`. Brackets at the start are those of an IPv6 address.
bool HasAnsibleRange(std::string_view line) {
  const size_t open = line.find('[', 1);
  return open != kNowhere && absl::ascii_isgraph(line[open - 1]) &&
         !absl::StrContains(",!&^=", line[open - 1]) && line.find(':', open) < line.find(']', open);
}

// Splits at spaces outside quotes, and drops the quotes.
std::vector<std::string> ShellWords(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote == 0 && absl::ascii_isspace(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c == '\\' && quote != '\'' && i + 1 < line.size() ? line[++i] : c;
    }
  }
  return words;
}

absl::Status NotAVariable(const Line& line, std::string_view text) {
  return AtLine(line.number, absl::StrCat("expected key=value, but found ", Quoted(text)));
}

absl::Status ReadHosts(const Line& line, std::string_view group, Listing& listing) {
  const std::vector<std::string> words = ShellWords(line.text);
  HostVariables variables;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const size_t equals = word.find('=');
    if (equals == kNowhere) return NotAVariable(line, word);
    variables.Set(word.substr(0, equals), word.substr(equals + 1));
  }
  return listing.AddAnsibleHosts(words[0], listing.group(group), variables, line.number);
}

absl::Status ReadVariable(const Line& line, HostVariables& variables) {
  const size_t equals = line.text.find('=');
  if (equals == kNowhere) return NotAVariable(line, line.text);
  std::string_view value = absl::StripAsciiWhitespace(line.text.substr(equals + 1));
  if (value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'')) {
    value = value.substr(1, value.size() - 2);
  }
  variables.Set(absl::StripAsciiWhitespace(line.text.substr(0, equals)), value);
  return absl::OkStatus();
}

}  // namespace

bool LooksLikeAnsibleIni(const std::vector<Line>& lines) {
  return std::ranges::any_of(lines, [](const Line& line) {
    return IsSection(line.text) || HasAnsibleRange(line.text) ||
           (absl::StrContains(line.text, '=') && (absl::StrContains(line.text, "ansible_") ||
                                                  absl::StrContains(line.text, "hipvet_port")));
  });
}

absl::Status ReadAnsibleIni(const std::vector<Line>& lines, Listing& listing) {
  std::pair<std::string_view, std::string_view> section = {"ungrouped", ""};
  auto& [group, kind] = section;
  std::set<std::string_view> defined = {"all", "ungrouped"};
  std::vector<Line> mentioned;
  for (const Line& line : lines) {
    if (IsSection(line.text)) {
      section = absl::StrSplit(line.text.substr(1, line.text.size() - 2), absl::MaxSplits(':', 1));
      if (group.empty() || !(kind.empty() || kind == "children" || kind == "vars")) {
        return AtLine(
            line.number,
            absl::StrCat(Quoted(line.text), " is not [GROUP], [GROUP:children] or [GROUP:vars]"));
      }
      listing.group(group);
      kind == "vars" ? mentioned.push_back({line.number, group}) : void(defined.insert(group));
    } else if (kind == "children") {
      listing.group(group).children.emplace_back(line.text);
      mentioned.push_back(line);
    } else if (kind == "vars") {
      RETURN_IF_ERROR(ReadVariable(line, listing.group(group).variables));
    } else {
      RETURN_IF_ERROR(ReadHosts(line, group, listing));
    }
  }
  for (const Line& name : mentioned) {
    if (!defined.contains(name.text)) {
      return AtLine(name.number, absl::StrCat("there is no group ", Quoted(name.text)));
    }
  }
  return absl::OkStatus();
}

}  // namespace hipvet
