#include "client/inventory/expand.h"

#include <algorithm>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxDigits = 18;
constexpr size_t kMaxNameLength = 300;
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

struct Range {
  uint64_t size() const { return (last - first) / step + 1; }

  uint64_t first = 0;
  uint64_t last = 0;
  uint64_t step = 1;
  size_t width = 0;
  bool letters = false;  // The numbers are places in kLetters.
};

// Fixed text, then one pair of brackets, if any.
struct Segment {
  std::string_view text;
  std::vector<Range> ranges;
};

struct Pattern {
  std::vector<Segment> segments;
  uint64_t size = 1;
};

using RangeParser = absl::StatusOr<std::vector<Range>> (*)(std::string_view);

absl::Status BadRange(std::string_view text, std::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("range ", Quoted(text), " ", cause));
}

bool ReadNumber(std::string_view text, uint64_t& number) {
  return text.size() <= kMaxDigits && std::ranges::all_of(text, absl::ascii_isdigit) &&
         absl::SimpleAtoi(text, &number);
}

absl::StatusOr<Range> MakeRange(std::string_view text, std::string_view first,
                                std::string_view last, std::string_view step, bool allow_letters,
                                std::string_view example) {
  Range range{.width = first.size()};
  range.letters = allow_letters && first.size() == 1 && last.size() == 1 &&
                  absl::ascii_isalpha(first[0]) && absl::ascii_isalpha(last[0]);
  if (range.letters) {
    range.first = kLetters.find(first);
    range.last = kLetters.find(last);
  }
  if ((!range.letters && !(ReadNumber(first, range.first) && ReadNumber(last, range.last))) ||
      !ReadNumber(step, range.step) || range.step == 0) {
    return BadRange(text, absl::StrCat("is not like ", example));
  }
  if (range.first > range.last) return BadRange(text, "runs backwards");
  if (last.size() > 1 && last[0] == '0' && last.size() != first.size()) {
    return BadRange(text, "pads its two ends differently");
  }
  return range;
}

absl::StatusOr<std::vector<Range>> ParseSlurmRanges(std::string_view text) {
  std::vector<Range> ranges;
  for (std::string_view item : absl::StrSplit(text, ',')) {
    item = absl::StripAsciiWhitespace(item);
    const size_t slash = item.find('/');
    const std::string_view span = item.substr(0, slash);
    const size_t dash = span.find('-');
    ASSIGN_OR_RETURN(
        ranges.emplace_back(),
        MakeRange(item, span.substr(0, dash), dash == kNowhere ? span : span.substr(dash + 1),
                  slash == kNowhere ? "1" : item.substr(slash + 1), false, "7, 01-16 or 0-8/2"));
  }
  return ranges;
}

absl::StatusOr<std::vector<Range>> ParseAnsibleRange(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, absl::MaxSplits(':', 2));
  ASSIGN_OR_RETURN(const Range range,
                   MakeRange(text, parts[0].empty() ? "0" : parts[0],
                             parts.size() > 1 ? parts[1] : "", parts.size() > 2 ? parts[2] : "1",
                             true, "01:16, 0:8:2 or a:f, as Ansible writes them"));
  return std::vector{range};
}

// The outer brackets of `[fd00::[1-4]]:7000` are an address's, not a range's.
bool OpensIpv6Address(std::string_view text, size_t open) {
  return open < text.size() && (open == 0 || text[open - 1] == '=') &&
         text.find_first_of(":[", open + 1) < text.find(']', open);
}

absl::StatusOr<Pattern> ParsePattern(std::string_view text, RangeParser parse_ranges) {
  Pattern pattern;
  size_t length = 0;
  for (size_t start = 0; start < text.size();) {
    size_t open = std::min(text.find('[', start), text.size());
    if (parse_ranges == ParseSlurmRanges && OpensIpv6Address(text, open)) {
      open = std::min(text.find('[', open + 1), text.size());
    }
    Segment& segment = pattern.segments.emplace_back(text.substr(start, open - start));
    length += segment.text.size() + 1;
    if (length > kMaxNameLength) {
      return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " is too long for a host name"));
    }
    if (open == text.size()) break;
    const size_t close = text.find(']', open);
    if (close == kNowhere) {
      return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " has a '[' with no ']'"));
    }
    ASSIGN_OR_RETURN(segment.ranges, parse_ranges(text.substr(open + 1, close - open - 1)));
    uint64_t size = 0;
    for (const Range& range : segment.ranges) size += std::min(range.size(), kMaxHosts + 1);
    pattern.size *= std::min(size, kMaxHosts + 1);
    if (pattern.size > kMaxHosts) return Within(Quoted(text), TooManyHosts());
    start = close + 1;
  }
  return pattern;
}

void Expand(const Pattern& pattern, size_t index, std::string& name,
            std::vector<std::string>& names) {
  if (index == pattern.segments.size()) return names.push_back(name);
  const Segment& segment = pattern.segments[index];
  name += segment.text;
  if (segment.ranges.empty()) return names.push_back(name);
  const size_t stem = name.size();
  for (const Range& range : segment.ranges) {
    for (uint64_t value = range.first; value <= range.last; value += range.step) {
      name.resize(stem);
      if (range.letters) {
        name += kLetters[value];
      } else {
        const absl::AlphaNum digits(value);
        name.append(range.width - std::min(range.width, digits.size()), '0');
        name += digits.Piece();
      }
      Expand(pattern, index + 1, name, names);
    }
  }
}

void Expand(const Pattern& pattern, std::vector<std::string>& names) {
  std::string name;
  Expand(pattern, 0, name, names);
}

struct Term {
  char operation;  // With what came before.
  Pattern pattern;
};

absl::StatusOr<std::vector<Term>> ParseTerms(std::string_view expression) {
  std::vector<Term> terms;
  char operation = ',';
  uint64_t size = 0;
  int depth = 0;
  size_t start = 0;
  const auto lacks_side = [&] {
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(expression), " needs hosts on both sides of '!', '&' or '^'"));
  };
  for (size_t i = 0; i <= expression.size(); ++i) {
    const char c = i < expression.size() ? expression[i] : ' ';
    depth += static_cast<int>(c == '[') - static_cast<int>(c == ']');
    const bool is_operator = c == '!' || c == '&' || c == '^';
    const bool ends_term = is_operator || c == ',' || absl::ascii_isspace(c);
    if (i < expression.size() && (depth > 0 || !ends_term)) continue;
    if (i > start) {
      ASSIGN_OR_RETURN(Pattern pattern,
                       ParsePattern(expression.substr(start, i - start), ParseSlurmRanges));
      size += pattern.size;
      if (size > kMaxHosts) return Within(Quoted(expression), TooManyHosts());
      terms.push_back({std::exchange(operation, ','), std::move(pattern)});
    }
    if (is_operator) {
      if (terms.empty() || operation != ',') return lacks_side();
      operation = c;
    }
    start = i + 1;
  }
  if (operation != ',') return lacks_side();
  return terms;
}

std::vector<std::string> Combine(const std::vector<Term>& terms) {
  absl::flat_hash_map<std::string, size_t> places;  // In the order of arrival.
  size_t next = 0;
  for (const Term& term : terms) {
    std::vector<std::string> names;
    Expand(term.pattern, names);
    absl::flat_hash_set<std::string_view> seen;
    absl::flat_hash_map<std::string, size_t> common;
    for (const std::string& name : names) {
      if (!seen.insert(name).second) continue;
      const auto place = places.find(name);
      if (place == places.end()) {
        if (term.operation == ',' || term.operation == '^') places.emplace(name, next++);
      } else if (term.operation == '&') {
        common.insert(*place);
      } else if (term.operation != ',') {
        places.erase(place);
      }
    }
    if (term.operation == '&') places = std::move(common);
  }
  std::vector<std::string> names(next);
  for (const auto& [name, place] : places) names[place] = name;
  std::erase(names, "");
  return names;
}

}  // namespace

absl::Status TooManyHosts() { return absl::InvalidArgumentError("that is over a million hosts"); }

absl::StatusOr<std::vector<std::string>> ExpandExpression(std::string_view expression) {
  ASSIGN_OR_RETURN(const std::vector<Term> terms, ParseTerms(expression));
  if (std::ranges::any_of(terms, [](const Term& term) { return term.operation != ','; })) {
    return Combine(terms);
  }
  std::vector<std::string> names;
  for (const Term& term : terms) Expand(term.pattern, names);
  return names;
}

absl::StatusOr<std::vector<std::string>> ExpandAnsiblePattern(std::string_view pattern) {
  ASSIGN_OR_RETURN(const Pattern parsed, ParsePattern(pattern, ParseAnsibleRange));
  std::vector<std::string> names;
  Expand(parsed, names);
  return names;
}

}  // namespace hipvet
