#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/analysis/gate.h"
#include "client/analysis/grouping.h"
#include "client/report/html_element.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

constexpr size_t kHostsWidth = 60;
constexpr size_t kReasonWidth = 240;
// With fewer hosts than this, each has a row of its own and the squares add nothing.
constexpr int kManyHosts = 13;

Tone HostTone(const v1::HostSummary& host) {
  return host.exit_code() == kExitNonconformant ? Tone::kBad : ToneOf(host.verdict());
}

void AddSquares(const v1::Report& report, Element parent) {
  Element squares = parent.Add("div", report.hosts_size() > 2000 ? "squares dense" : "squares");
  for (const v1::HostSummary& host : report.hosts()) {
    squares.Add("i", ClassOf(HostTone(host))).Set("title", host.name());
  }
}

// Hosts that have the same to say share a row.
struct Row {
  const v1::HostSummary* first = nullptr;
  std::vector<std::string_view> hosts;
  bool reasons_vary = false;
};

void AddCell(v1::Outcome outcome, Element row) {
  Element cell = row.Add("td", "area");
  if (outcome == v1::OUTCOME_UNSPECIFIED) {
    cell.Add("span", "muted").Set("title", "no outcome, or waived").Text("·");
  } else {
    const Tone tone =
        outcome == v1::OUTCOME_UNSUPPORTED ? Tone::kPlain : ToneOf(VerdictOf(outcome));
    cell.Add("span", absl::StrCat("tag ", ClassOf(tone))).Text(Name(outcome));
  }
}

void AddRow(const Row& row, Element body) {
  const v1::HostSummary& host = *row.first;
  Element line = body.Add("tr", ClassOf(HostTone(host))).Filterable(row.hosts);
  Element hosts = line.Add("th", "hosts");
  hosts.Add("span", "code")
      .Text(HostList(row.hosts, host.reason().empty() ? kHostsWidth : 4 * kHostsWidth));
  hosts.Add("small").Text(absl::StrCat(
      row.hosts.size() > 1 ? Counted(row.hosts.size(), "host") + ", " : "", Name(host.verdict()),
      host.waived() > 0 ? " with waivers" : "", host.simulated() ? ", simulated" : ""));
  for (const int outcome : host.areas()) AddCell(static_cast<v1::Outcome>(outcome), line);

  Element about = line.Add("td");
  if (!host.reason().empty())
    about.Add("div")
        .Text(row.reasons_vary ? "such as " : "")
        .Text(std::string_view(host.reason()).substr(0, kReasonWidth));
  std::vector<std::string> facts;
  if (host.gpus() > 0) facts.push_back(absl::StrCat(host.gpus(), " × ", host.model()));
  for (const auto& [name, value] : {std::pair("driver ", host.driver()),
                                    {"runtime ", host.runtime()},
                                    {"firmware ", host.firmware()},
                                    {"kernel ", host.kernel()}}) {
    if (!value.empty()) facts.push_back(name + value);
  }
  about.Add("small").Text(absl::StrJoin(facts, " · "));
}

}  // namespace

void AddHostMap(const v1::Report& report, Element parent) {
  const bool many = report.hosts_size() >= kManyHosts;
  parent.Add("h2").Text("Hosts");
  if (many) AddSquares(report, parent);

  Groups<Row> rows;
  for (const v1::HostSummary& host : report.hosts()) {
    Row& row = rows[absl::StrJoin(
        std::tuple(many ? "" : host.name(), host.verdict(), host.exit_code(),
                   absl::StrJoin(host.areas(), ""), WithoutNumbers(host.reason()), host.gpus(),
                   host.model(), host.driver(), host.runtime(), host.firmware(), host.kernel(),
                   host.simulated(), host.waived() > 0),
        "\n")];
    if (row.first == nullptr) row.first = &host;
    row.hosts.emplace_back(host.name());
    row.reasons_vary = row.reasons_vary || host.reason() != row.first->reason();
  }

  Element table = parent.Add("div", "scroll").Add("table");
  Element head = table.Add("thead").Add("tr");
  head.Add("th").Text("Host");
  for (const std::string& area : report.areas()) head.Add("th", "area").Text(area);
  head.Add("th").Text("Why, and what it runs");
  Element body = table.Add("tbody");
  for (const Row* row :
       rows.Sorted([](const Row& r) { return -static_cast<int>(HostTone(*r.first)); })) {
    AddRow(*row, body);
  }
}

}  // namespace hipvet
