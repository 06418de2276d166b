#include "client/analysis/grouping.h"

#include "absl/strings/ascii.h"

namespace hipvet {

std::string WithoutNumbers(std::string_view text) {
  std::string masked;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = start + 1;
    if (absl::ascii_isalnum(text[start])) {
      while (end < text.size() && absl::ascii_isalnum(text[end])) ++end;
    }
    const std::string_view word = text.substr(start, end - start);
    masked += std::ranges::any_of(word, absl::ascii_isdigit) ? "#" : word;
  }
  return masked;
}

}  // namespace hipvet
