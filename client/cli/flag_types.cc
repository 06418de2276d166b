// How Flags reads each type of value.

#include <CLI/CLI.hpp>
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/flags.h"
#include "utf8_validity.h"

namespace hipvet {
namespace {

constexpr absl::Duration kLongestDuration = absl::Hours(24 * 365);

[[noreturn]] void Refuse(const std::string& text, std::string_view wanted) {
  throw CLI::ValidationError(absl::StrCat("'", text, "' is not ", wanted));
}

}  // namespace

// Not CLI11's own lists, which would take the brackets off `[::1]` and swallow selectors.
CLI::Option* Flags::Each(const char* name, const char* type, const char* help,
                         const Setter<const std::string&>& take) {
  CLI::Option* option =
      command_.add_option(name)->description(help)->type_name(type)->group(group_);
  return option->each([take](const std::string& text) {
    // Usually a variable that was not set, as in `--expect-driver "$WANTED"`.
    if (text.empty()) throw CLI::ValidationError("the value is empty");
    if (!utf8_range::IsStructurallyValid(text)) Refuse(text, "UTF-8");
    take(text);
  });
}

CLI::Option* Flags::Text(const char* name, const char* type, const char* help, std::string& value) {
  return Each(name, type, help, [&value](const std::string& text) { value = text; });
}

// The carriage return of `$(cat version.txt)` must not make a whole fleet miss its expectation.
CLI::Option* Flags::Version(const char* name, const char* help, std::string& value) {
  return Each(name, "VERSION", help, [&value](const std::string& text) {
    value = absl::StripAsciiWhitespace(text);
    if (value.empty()) throw CLI::ValidationError("the value is blank");
  });
}

CLI::Option* Flags::List(const char* name, const char* type, const char* help,
                         std::vector<std::string>& values) {
  return Each(name, type, help, [&values](const std::string& text) { values.push_back(text); })
      ->take_all();
}

CLI::Option* Flags::Choice(const char* name, const char* help,
                           const std::vector<std::string>& choices, const Setter<int>& set) {
  const std::string type = absl::StrJoin(choices, "|");
  return Each(name, type.c_str(), help, [=](const std::string& text) {
    const auto chosen = std::ranges::find(choices, text);
    if (chosen == choices.end())
      Refuse(text, absl::StrCat("one of ", absl::StrJoin(choices, ", ")));
    set(chosen - choices.begin());
  });
}

CLI::Option* Flags::Number(const char* name, const char* help, uint64_t least, uint64_t most,
                           const Setter<uint64_t>& set) {
  return Each(name, "N", help, [=](const std::string& text) {
    uint64_t number = 0;
    if (!absl::SimpleAtoi(text, &number) || number < least || number > most) {
      Refuse(text, absl::StrCat("a whole number from ", least, " to ", most));
    }
    set(number);
  });
}

CLI::Option* Flags::Percent(const char* name, const char* help, double most,
                            std::optional<double>& value) {
  return Each(name, "PERCENT", help, [most, &value](const std::string& text) {
    double number = 0;
    if (!absl::SimpleAtod(absl::StripSuffix(text, "%"), &number) ||
        !(number >= 0 && number <= most)) {
      Refuse(text, absl::StrCat("a percentage from 0 to ", most));
    }
    value = number;
  });
}

CLI::Option* Flags::Duration(const char* name, const char* help,
                             const Setter<absl::Duration>& set) {
  return Each(name, "DURATION", help, [set](const std::string& text) {
    absl::Duration duration;
    const bool is_bare = text.find_first_not_of("0123456789.") == std::string::npos;
    const bool parsed = absl::ParseDuration(is_bare ? text + "s" : text, &duration);
    if (!parsed || duration <= absl::ZeroDuration() || duration > kLongestDuration) {
      Refuse(text, "a duration such as 90s, 5m or 1h30m, over zero and up to a year");
    }
    set(duration);
  });
}

CLI::Option* Flags::Switch(const char* name, const char* help, const std::function<void()>& set) {
  return command_.add_flag_callback(name, set, help)->group(group_);
}

CLI::Option* Flags::Switch(const char* name, const char* help, bool& value) {
  return Switch(name, help, [&value] { value = true; });
}

}  // namespace hipvet
