#ifndef HIPVET_CLIENT_REPORT_TERMINAL_H_
#define HIPVET_CLIENT_REPORT_TERMINAL_H_

#include <string>

#include "hipvet/v1/report.pb.h"

namespace hipvet {

struct TerminalStyle {
  bool color = false;
  // Every group, host and case, rather than a screenful.
  bool verbose = false;
};

// Whether `descriptor` is a terminal that wants colour, by NO_COLOR and TERM.
bool WantsColor(int descriptor);

// What `run`, `attach` and `report` print. It has the diff too, where there was a baseline.
std::string SummaryText(const v1::Report& report, const TerminalStyle& style = {});

// What `diff` prints.
std::string DiffText(const v1::Report& report, const TerminalStyle& style = {});

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_TERMINAL_H_
