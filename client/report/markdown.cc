#include "client/report/markdown.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/report/outline.h"
#include "client/report/plain_text.h"

namespace hipvet {
namespace {

// Only code keeps text from becoming markup, a link or a mention, so all that others wrote is code.
std::string Fence(std::string_view text, size_t at_least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    at_least = std::max(at_least, run + 1);
  }
  return std::string(at_least, '`');
}

std::string CodeSpan(std::string_view text) {
  const std::string fence = Fence(text, 1);
  return absl::StrCat(fence, " ", text, " ", fence);
}

std::string CodeBlock(std::string_view lines) {
  const std::string fence = Fence(lines, 3);
  return absl::StrCat(fence, "text\n", lines, fence, "\n\n");
}

}  // namespace

std::string MarkdownReport(const v1::Report& report) {
  constexpr std::string_view kMarks[] = {"", "✅", "⚠️", "❌"};
  const Headline headline = HeadlineOf(report, kScreenful);
  std::string text = absl::StrCat("## ", kMarks[static_cast<int>(headline.tone)],
                                  " hipvet: ", headline.verdict, "\n\n**", headline.sentence, "**",
                                  headline.exit.empty() ? "" : " ", headline.exit, "\n\n");
  for (const std::string& warning : headline.warnings) {
    absl::StrAppend(&text, "> ⚠️ ", CodeSpan(warning), "\n\n");
  }
  absl::StrAppend(&text, CodeSpan(headline.run), "\n\n");
  for (const Section& section : SummarySections(report, kScreenful)) {
    absl::StrAppend(&text, "### ", section.title,
                    section.subject.empty() ? "" : " " + CodeSpan(section.subject), "\n\n");
    if (section.items[0].command.empty()) {
      text += CodeBlock(ItemLines(section, false));
    } else {
      for (const Item& item : section.items) {
        absl::StrAppend(&text, "**", item.tag, "** ", CodeSpan(item.title), "\n\n",
                        CodeBlock(DetailLines(item, 0)));
      }
    }
    if (section.left_out > 0)
      absl::StrAppend(&text, "And ", Number(section.left_out), " more.\n\n");
  }
  return text;
}

}  // namespace hipvet
