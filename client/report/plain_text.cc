#include "client/report/plain_text.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace hipvet {
namespace {

std::string Padding(std::string_view text, size_t width) {
  return std::string(width - text.size() + (width > 0 ? 2 : 0), ' ');
}

}  // namespace

std::string Painted(std::string_view text, Tone tone, bool color) {
  constexpr std::string_view kCodes[] = {"\x1b[1m", "\x1b[1;32m", "\x1b[1;33m", "\x1b[1;31m"};
  return color ? absl::StrCat(kCodes[static_cast<int>(tone)], text, "\x1b[0m") : std::string(text);
}

std::string DetailLines(const Item& item, size_t indent) {
  std::vector<Item::Detail> details = item.details;
  if (!item.command.empty()) details.push_back({"reproduce", item.command});
  size_t width = 0;
  for (const Item::Detail& detail : details) width = std::max(width, detail.label.size());
  std::string text;
  for (size_t i = 0; i < details.size(); ++i) {
    // An unlabelled first line continues the title.
    const bool hangs = i == 0 && details[i].label.empty();
    absl::StrAppend(&text, std::string(indent, ' '), details[i].label,
                    hangs ? "" : Padding(details[i].label, width), details[i].text, "\n");
  }
  return text;
}

std::string ItemLines(const Section& section, bool color) {
  size_t width = 0;
  for (const Item& item : section.items) width = std::max(width, item.tag.size());
  std::string text;
  for (const Item& item : section.items) {
    if (!item.command.empty() && !text.empty()) text += '\n';
    absl::StrAppend(&text, "  ", Painted(item.tag, item.tone, color && item.tone != Tone::kPlain),
                    Padding(item.tag, width), item.title, "\n",
                    DetailLines(item, item.command.empty() ? width + 4 : 4));
  }
  return text;
}

}  // namespace hipvet
