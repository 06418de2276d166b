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

// A comment starts a line or a word, outside quotes.
std::string_view WithoutComment(std::string_view line) {
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote != 0) {
      if (c == quote) quote = 0;
      if (c == '\\') ++i;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '#' || (c == ';' && (i == 0 || absl::ascii_isspace(line[i - 1])))) {
      return line.substr(0, i);
    }
  }
  return line;
}

bool IsNodeRow(const std::vector<std::string_view>& words) {
  return words.size() >= 5 && (words[1].starts_with("Ready") || words[1].starts_with("NotReady") ||
                               words[1].starts_with("Unknown"));
}

absl::Status ReadNodeTable(const std::vector<Line>& lines, Listing& listing) {
  constexpr size_t kInternalIp = 5;  // With `-o wide`.
  for (const Line& line : lines) {
    const std::vector<std::string_view> words = Words(line.text);
    if (words[0] == "NAME") continue;
    HostVariables variables;
    if (IsNodeRow(words) && words.size() > kInternalIp + 1 && words[kInternalIp] != "<none>") {
      variables.address = words[kInternalIp];
    }
    RETURN_IF_ERROR(listing.AddHost(std::string(words[0]), variables, line.number).status());
  }
  return absl::OkStatus();
}

// `line` up to Open MPI's settings, such as `slots=8`.
std::string_view WithoutSettings(std::string_view line) {
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) return line;
  // With no space before the key there is no host, and the line is refused as it stands.
  const size_t space =
      absl::StripTrailingAsciiWhitespace(line.substr(0, equals)).find_last_of(kSpace);
  return line.substr(0, space);
}

}  // namespace

std::vector<Line> MeaningfulLines(std::string_view text) {
  std::vector<Line> lines;
  int number = 0;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(WithoutComment(line));
    if (!line.empty()) lines.push_back({number, line});
  }
  return lines;
}

absl::Status ReadHostList(const std::vector<Line>& lines, Listing& listing) {
  if (lines[0].text == "No resources found") return absl::OkStatus();  // So says kubectl.
  const std::vector<std::string_view> first = Words(lines[0].text);
  if (first[0] == "NAME" || IsNodeRow(first)) return ReadNodeTable(lines, listing);
  for (const Line& line : lines) {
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
