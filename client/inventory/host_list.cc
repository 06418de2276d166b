#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/inventory/expand.h"
#include "client/inventory/formats.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

constexpr std::string_view kSpace = " \t";

std::vector<std::string_view> Words(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(kSpace), absl::SkipEmpty());
}

// Outside quotes, a comment starts at `#`, or at a word that starts with `;` or Open MPI's `//`.
std::string_view WithoutComment(std::string_view line) {
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote != 0) {
      if (c == quote) quote = 0;
      if (c == '\\') ++i;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '#' || ((c == ';' || (c == '/' && line.substr(i).starts_with("//"))) &&
                            (i == 0 || absl::ascii_isspace(line[i - 1])))) {
      return line.substr(0, i);
    }
  }
  return line;
}

bool IsNodeRow(const std::vector<std::string_view>& words) {
  return words.size() >= 5 && (words[1].starts_with("Ready") || words[1].starts_with("NotReady") ||
                               words[1].starts_with("Unknown"));
}

// Only `-o wide` has it. With `-L`, a label stands in its column.
std::string_view InternalIp(const std::vector<std::string_view>& words) {
  constexpr size_t kColumn = 5;
  constexpr size_t kWideColumns = 10;
  const bool has_one = words.size() >= kWideColumns && IsNodeRow(words) &&
                       (IsIpv4Address(words[kColumn]) || IsIpv6Address(words[kColumn]));
  return has_one ? words[kColumn] : "";
}

absl::Status ReadNodeTable(const std::vector<Line>& lines, Listing& listing) {
  for (const Line& line : lines) {
    const std::vector<std::string_view> words = Words(line.text);
    if (words[0] == "NAME") continue;
    const HostVariables variables{.address = std::string(InternalIp(words))};
    RETURN_IF_ERROR(listing.AddHost(std::string(words[0]), variables, line.number).status());
  }
  return absl::OkStatus();
}

// `line` up to Open MPI's settings. They are numbers, as in `slots=8`, or a user's name; any other
// `a=b` is a host with its address.
std::string_view WithoutSettings(std::string_view line) {
  for (size_t equals = 0; (equals = line.find('=', equals)) != std::string_view::npos; ++equals) {
    const std::string_view before = absl::StripTrailingAsciiWhitespace(line.substr(0, equals));
    const std::string_view after = absl::StripLeadingAsciiWhitespace(line.substr(equals + 1));
    const size_t space = before.find_last_of(kSpace);
    const std::string_view key = before.substr(space + 1);
    const std::string_view value = after.substr(0, after.find_first_of(kSpace));
    if (std::ranges::all_of(value, absl::ascii_isdigit) || key == "username" ||
        key == "user-name" || key == "user_name") {
      return line.substr(0, space);
    }
  }
  return line;
}

}  // namespace

std::vector<Line> MeaningfulLines(std::string_view text, size_t most) {
  std::vector<Line> lines;
  int number = 0;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(WithoutComment(line));
    if (!line.empty()) lines.push_back({number, line});
    if (lines.size() == most) break;
  }
  return lines;
}

absl::Status ReadHostList(const std::vector<Line>& lines, Listing& listing) {
  if (lines[0].text == "No resources found") return absl::OkStatus();  // So says kubectl.
  const std::vector<std::string_view> first = Words(lines[0].text);
  if (first[0] == "NAME" || IsNodeRow(first)) return ReadNodeTable(lines, listing);
  for (const Line& line : lines) {
    if (absl::StartsWithIgnoreCase(line.text, "NodeName=")) {
      return AtLine(line.number, "for Slurm's nodes, use sinfo --noheader --format %N");
    }
    const absl::StatusOr<std::vector<std::string>> names =
        ExpandExpression(WithoutSettings(line.text));
    RETURN_IF_ERROR(AtLine(line.number, names.status()));
    for (std::string_view name : *names) {
      name = absl::StripPrefix(name, "node/");
      const size_t user = name.find('@');
      if (user != std::string_view::npos && user > 0) name.remove_prefix(user + 1);
      RETURN_IF_ERROR(listing.AddHost(std::string(name), {}, line.number).status());
    }
  }
  return absl::OkStatus();
}

}  // namespace hipvet
