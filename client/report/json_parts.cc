#include "client/report/json_parts.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

bool Take(std::string_view& text, char wanted) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

absl::Status Expected(std::string_view text, std::string_view what) {
  return absl::InvalidArgumentError(text.empty() ? "it is cut short"
                                                 : absl::StrCat("expected ", what));
}

absl::Status ForEach(std::string_view& text, char open, char close,
                     absl::FunctionRef<absl::Status()> visit) {
  if (!Take(text, open)) return Expected(text, open == '{' ? "an object" : "an array");
  if (Take(text, close)) return absl::OkStatus();
  do {
    RETURN_IF_ERROR(visit());
  } while (Take(text, ','));
  return Take(text, close) ? absl::OkStatus() : Expected(text, "a comma");
}

}  // namespace

absl::Status TakeValue(std::string_view& text, std::string_view& value) {
  text = absl::StripLeadingAsciiWhitespace(text);
  size_t end = 0;
  for (size_t depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    if (c > ',' && c < ':') continue;  // Most of what is not a string is a number.
    if (c == '"') {
      ++end;
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']')) {
      break;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  end = std::min(end, text.size());
  value = absl::StripTrailingAsciiWhitespace(text.substr(0, end));
  text.remove_prefix(end);
  return value.empty() || text.empty() ? Expected(text, "a value") : absl::OkStatus();
}

absl::Status ForEachElement(std::string_view& text, absl::FunctionRef<absl::Status()> visit) {
  return ForEach(text, '[', ']', visit);
}

absl::Status ForEachMember(std::string_view& text,
                           absl::FunctionRef<absl::Status(std::string_view key)> visit) {
  return ForEach(text, '{', '}', [&]() -> absl::Status {
    std::string_view key;
    RETURN_IF_ERROR(TakeValue(text, key));
    if (key.size() < 2 || !key.starts_with('"') || !key.ends_with('"') || !Take(text, ':')) {
      return Expected(text, "a key");
    }
    return visit(key.substr(1, key.size() - 2));
  });
}

}  // namespace hipvet
