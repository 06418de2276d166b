#ifndef HIPVET_CLIENT_REPORT_OUTLINE_H_
#define HIPVET_CLIENT_REPORT_OUTLINE_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "client/report/phrases.h"
#include "hipvet/v1/report.pb.h"

// What a report says, in words. The terminal, Markdown, JUnit and HTML only lay it out. All text
// in these structures has been through SafeText.
namespace hipvet {

enum class Tone { kPlain, kGood, kWarning, kBad };

Tone ToneOf(v1::Verdict verdict);

// How much to say.
struct Limits {
  size_t items;          // In a section.
  size_t failures;       // Groups of them.
  size_t full_failures;  // The rest show only their reason and command.
  size_t list_width;     // Of hosts or cases.
  size_t log_lines;
  size_t text_width;
};

inline constexpr Limits kScreenful = {10, 5, 2, 80, 8, 1500};
inline constexpr Limits kPage = {200, 200, 200, 600, 60, 4000};
inline constexpr Limits kEverything = {SIZE_MAX,     SIZE_MAX, SIZE_MAX,
                                       SIZE_MAX / 2, SIZE_MAX, SIZE_MAX};

struct Item {
  struct Detail {
    std::string label;  // Empty where it continues the one before.
    std::string text;
    bool verbatim = false;  // Code or a log.
  };

  Item(Tone tone, std::string_view tag, std::string_view title, const Limits& limits);

  // Empty text adds nothing.
  void Add(std::string_view label, std::string_view text, bool verbatim = false);

  Tone tone;
  size_t text_width;
  std::string tag;
  std::string title;
  std::vector<Detail> details;
  std::string command;                  // It reproduces a failure.
  std::vector<std::string_view> hosts;  // The report's own names, not made safe.
};

struct Section {
  // Whether there is room for another item. If not, it is counted as left out.
  bool Admit(const Limits& limits);

  std::string title;
  std::string subject;  // It follows the title, and unlike that may be someone else's text.
  std::vector<Item> items;
  size_t left_out = 0;
  std::string left_out_names;  // Of their scenarios, where they have any.
};

struct Headline {
  Tone tone = Tone::kPlain;
  std::string verdict;                // "NONCONFORMANT"
  std::string sentence;               // "997 hosts conform, 2 do not, and 1 is inconclusive."
  std::string exit;                   // Where a baseline or a gate had a say.
  std::vector<std::string> warnings;  // That hosts are simulated or fault-injected.
  std::string run;                    // Its id, seed, time and counts.
};

// " on 2 hosts: gpu[1-2]". It only counts them where they are most of the fleet.
std::string Where(const v1::Report& report, const Strings& hosts, const Limits& limits);

Headline HeadlineOf(const v1::Report& report, const Limits& limits);
Headline DiffHeadlineOf(const v1::Report& report, const Limits& limits);

// Each leaves out the sections that have nothing to say.
std::vector<Section> SummarySections(const v1::Report& report, const Limits& limits);
std::vector<Section> DiffSections(const v1::Report& report, const Limits& limits);

Item FailureItem(const v1::Report& report, const v1::FailureGroup& group, bool in_full,
                 const Limits& limits);
// These may be empty.
Section ChangesSection(const v1::Report& report, const Limits& limits);
Section SlowdownsSection(const v1::Report& report, const Limits& limits);
Section FactChangesSection(const v1::Report& report, const Limits& limits);
Section OutliersSection(const v1::Report& report, const Limits& limits);
Section MeasurementsSection(const v1::Report& report, const Limits& limits);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_OUTLINE_H_
