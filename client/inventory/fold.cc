#include "client/inventory/fold.h"

#include <algorithm>
#include <cstdint>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace hipvet {
namespace {

constexpr char kHole = '\0';
constexpr size_t kMaxDigits = 18;

// The numbers in a name, in order. Folding turns them into bracketed ranges, last first.
using Numbers = std::vector<std::string>;

bool NumberLess(std::string_view a, std::string_view b) {
  return std::pair(a.size(), a) < std::pair(b.size(), b);
}

bool IsPadded(std::string_view number) { return number.size() > 1 && number[0] == '0'; }

uint64_t ValueOf(std::string_view number) {
  uint64_t value = 0;
  return absl::SimpleAtoi(number, &value) ? value : 0;
}

// `numbers` are sorted and distinct.
std::string Bracket(const Numbers& numbers) {
  if (numbers.size() == 1) return numbers[0];
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    for (; last + 1 < numbers.size(); ++last) {
      const std::string& next = numbers[last + 1];
      const bool same_style =
          next.size() == numbers[first].size() || (!IsPadded(numbers[first]) && !IsPadded(next));
      if (!same_style || ValueOf(next) != ValueOf(numbers[last]) + 1) break;
    }
    absl::StrAppend(&text, first == 0 ? "[" : ",", numbers[first]);
    if (last > first) absl::StrAppend(&text, "-", numbers[last]);
  }
  return text + "]";
}

// Merges the rows that differ only in `column`. The rows are sorted, and stay so.
std::vector<Numbers> FoldColumn(std::vector<Numbers> rows, size_t column) {
  absl::flat_hash_map<Numbers, size_t> places;
  std::vector<Numbers> folded;
  std::vector<Numbers> values;
  for (Numbers& row : rows) {
    std::string value = std::exchange(row[column], "");
    const auto [place, is_new] = places.try_emplace(row, folded.size());
    if (is_new) {
      folded.push_back(std::move(row));
      values.emplace_back();
    }
    values[place->second].push_back(std::move(value));
  }
  for (size_t i = 0; i < folded.size(); ++i) folded[i][column] = Bracket(values[i]);
  return folded;
}

// `name` with a hole where each of its numbers was.
std::string Split(std::string_view name, Numbers& numbers) {
  std::string shape;
  for (size_t start = 0, end = 0; start < name.size(); start = end) {
    const bool digits = absl::ascii_isdigit(name[start]);
    while (end < name.size() && absl::ascii_isdigit(name[end]) == digits) ++end;
    const std::string_view piece = name.substr(start, end - start);
    if (digits && piece.size() <= kMaxDigits) {
      numbers.emplace_back(piece);
      shape += kHole;
    } else {
      std::ranges::replace_copy(piece, std::back_inserter(shape), kHole, '?');
    }
  }
  return shape;
}

}  // namespace

std::vector<std::string> FoldHostsInParts(const std::vector<std::string_view>& names) {
  std::map<std::string, std::vector<Numbers>> shapes;
  for (const std::string_view name : names) {
    Numbers numbers;
    std::string shape = Split(name, numbers);
    shapes[std::move(shape)].push_back(std::move(numbers));
  }
  std::vector<std::string> parts;
  for (auto& [shape, rows] : shapes) {
    std::ranges::sort(rows, [](const Numbers& a, const Numbers& b) {
      return std::ranges::lexicographical_compare(a, b, NumberLess);
    });
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    for (size_t column = rows[0].size(); column-- > 0;) rows = FoldColumn(std::move(rows), column);
    for (const Numbers& row : rows) {
      std::string& part = parts.emplace_back();
      auto number = row.begin();
      for (const char c : shape) c == kHole ? part += * number++ : part += c;
    }
  }
  return parts;
}

std::string FoldHosts(const std::vector<std::string_view>& names) {
  return absl::StrJoin(FoldHostsInParts(names), ",");
}

}  // namespace hipvet
