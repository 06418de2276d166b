#include "client/cli/fleet_view.h"

#include <algorithm>
#include <array>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace hipvet {
namespace {

constexpr size_t kMapRows = 4;
constexpr int kBarWidth = 30;

struct Look {
  std::string_view name;
  char cell;
  int color;
};

// In the order of HostProgress::State.
constexpr auto kLooks = std::to_array<Look>({{"conformant", '+', 32},
                                             {"waiting", '.', 90},
                                             {"queued", 'q', 36},
                                             {"running", '>', 34},
                                             {"inconclusive", '?', 33},
                                             {"failing", 'X', 31}});

}  // namespace

std::string CountStates(const std::vector<HostProgress>& hosts) {
  std::array<size_t, kLooks.size()> counts{};
  for (const HostProgress& host : hosts) ++counts[host.state];
  std::string text;
  for (size_t state = 0; state < counts.size(); ++state) {
    if (counts[state] == 0) continue;
    absl::StrAppend(&text, text.empty() ? "" : ", ", counts[state], " ", kLooks[state].name);
  }
  return text;
}

int PercentDone(const std::vector<HostProgress>& hosts) {
  double done = 0;
  for (const HostProgress& host : hosts) {
    if (host.settled) {
      done += 1;
    } else if (host.planned > 0) {
      done += std::min(1.0, static_cast<double>(host.outcomes) / host.planned);
    }
  }
  return hosts.empty() ? 100 : static_cast<int>(100 * done / hosts.size());
}

std::vector<std::string> FleetView(const std::vector<HostProgress>& hosts, absl::Duration elapsed,
                                   size_t width, bool color) {
  const int percent = PercentDone(hosts);
  const int64_t seconds = absl::ToInt64Seconds(elapsed);
  std::vector<std::string> lines = {absl::StrFormat("[%-*s] %3d%%  %d:%02d", kBarWidth,
                                                    std::string(percent * kBarWidth / 100, '='),
                                                    percent, seconds / 60, seconds % 60)
                                        .substr(0, width),
                                    CountStates(hosts).substr(0, width)};
  if (hosts.size() < 2) return lines;

  const size_t per_cell = (hosts.size() - 1) / (kMapRows * width) + 1;
  for (size_t cell = 0; cell * per_cell < hosts.size(); ++cell) {
    const size_t first = cell * per_cell;
    const auto some = std::span(hosts).subspan(first, std::min(per_cell, hosts.size() - first));
    const Look& look = kLooks[std::ranges::max(some, {}, &HostProgress::state).state];
    if (cell % width == 0) lines.emplace_back();
    lines.back() += color ? absl::StrFormat("\x1b[%dm%c\x1b[0m", look.color, look.cell)
                          : std::string(1, look.cell);
  }
  return lines;
}

}  // namespace hipvet
