#include "client/report/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "client/report/outline.h"
#include "client/report/plain_text.h"

namespace hipvet {
namespace {

// The verdict comes last, where a terminal leaves the reader.
std::string Render(const std::vector<Section>& sections, const Headline& headline, bool color) {
  std::string text;
  for (const Section& section : sections) {
    absl::StrAppend(&text, Painted(section.title, Tone::kPlain, color),
                    section.subject.empty() ? "" : " ", section.subject, "\n",
                    ItemLines(section, color));
    if (section.left_out > 0) {
      absl::StrAppend(&text, "  ... and ", Number(section.left_out), " more",
                      section.left_out_names.empty() ? "" : ", in ", section.left_out_names,
                      "; --verbose shows all\n");
    }
    text += '\n';
  }
  absl::StrAppend(&text, headline.run, "\n");
  for (const std::string& warning : headline.warnings) {
    absl::StrAppend(&text, Painted(warning, Tone::kWarning, color), "\n");
  }
  absl::StrAppend(&text, Painted(headline.verdict, headline.tone, color), ": ", headline.sentence,
                  "\n");
  if (!headline.exit.empty()) absl::StrAppend(&text, headline.exit, "\n");
  return text;
}

}  // namespace

bool WantsColor(int descriptor) {
  const char* no_color = std::getenv("NO_COLOR");
  const char* term = std::getenv("TERM");
  return isatty(descriptor) != 0 && (no_color == nullptr || *no_color == '\0') && term != nullptr &&
         std::string_view(term) != "dumb";
}

std::string SummaryText(const v1::Report& report, const TerminalStyle& style) {
  const Limits& limits = style.verbose ? kEverything : kScreenful;
  std::vector<Section> sections = SummarySections(report, limits);
  if (style.verbose && !report.measurements().empty()) {
    sections.push_back(MeasurementsSection(report, limits));
  } else if (!report.measurements().empty() && !sections.empty()) {
    sections.back().items.emplace_back(
        Tone::kPlain, "measured",
        Counted(report.measurements_size(), "figure") + "; --verbose shows all", limits);
  }
  // What matters most goes next to the verdict.
  std::ranges::reverse(sections);
  return Render(sections, HeadlineOf(report, limits), style.color);
}

std::string DiffText(const v1::Report& report, const TerminalStyle& style) {
  const Limits& limits = style.verbose ? kEverything : kScreenful;
  return Render(DiffSections(report, limits), DiffHeadlineOf(report, limits), style.color);
}

}  // namespace hipvet
