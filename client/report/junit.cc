#include "client/report/junit.h"

#include <pugixml.hpp>
#include <sstream>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "client/analysis/gate.h"
#include "client/report/outline.h"
#include "client/report/safe_text.h"
#include "client/report/terminal.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

// The evidence is given once, in the run's own test case. A host lists only what it has a part in.
constexpr size_t kItemsForEachHost = 5;
constexpr size_t kReasonWidth = 300;

void Set(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = SafeText(value);
}

absl::flat_hash_map<std::string_view, std::vector<std::string>> LinesByHost(
    const v1::Report& report) {
  absl::flat_hash_map<std::string_view, std::vector<std::string>> lines;
  for (const Section& section : SummarySections(
           report, {.items = 200, .failures = 200, .list_width = 30, .text_width = 200})) {
    for (const Item& item : section.items) {
      if (item.tone != Tone::kBad && item.tone != Tone::kWarning) continue;
      for (const std::string_view host : item.hosts) {
        std::vector<std::string>& of_host = lines[host];
        if (of_host.size() < kItemsForEachHost)
          of_host.push_back(absl::StrCat(item.tag, " ", item.title));
      }
    }
  }
  return lines;
}

class Suite {
 public:
  explicit Suite(pugi::xml_node node) : node_(node) {}

  pugi::xml_node AddCase(std::string_view classname, std::string_view name) {
    pugi::xml_node test = node_.append_child("testcase");
    Set(test, "classname", classname);
    Set(test, "name", name);
    ++counts_["testcase"];
    return test;
  }

  // Trouble that the gates let through is skipped, which shows it without failing the build.
  pugi::xml_node AddTrouble(pugi::xml_node test, int exit_code, std::string_view message) {
    const char* kind = exit_code == kExitNonconformant ? "failure" : "error";
    if (exit_code == kExitConformant) kind = "skipped";
    ++counts_[kind];
    pugi::xml_node trouble = test.append_child(kind);
    Set(trouble, "message", message.substr(0, kReasonWidth));
    return trouble;
  }

  void Finish() {
    for (pugi::xml_node node : {node_.parent(), node_}) {
      node.append_attribute("name") = "hipvet";
      node.append_attribute("tests") = counts_["testcase"];
      node.append_attribute("failures") = counts_["failure"];
      node.append_attribute("errors") = counts_["error"];
    }
    node_.append_attribute("skipped") = counts_["skipped"];
  }

 private:
  pugi::xml_node node_;
  absl::flat_hash_map<std::string_view, int> counts_;
};

}  // namespace

std::string JunitReport(const v1::Report& report) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  Set(declaration, "version", "1.0");
  Set(declaration, "encoding", "UTF-8");
  pugi::xml_node root = document.append_child("testsuites").append_child("testsuite");
  Suite suite(root);

  const Headline headline = HeadlineOf(report, kScreenful);
  pugi::xml_node whole = suite.AddCase("hipvet.run", "verdict");
  pugi::xml_node summary =
      report.exit_code() == kExitConformant
          ? whole.append_child("system-out")
          : suite.AddTrouble(
                whole, report.exit_code(),
                absl::StrCat(headline.sentence, headline.exit.empty() ? "" : " ", headline.exit));
  summary.text() = SummaryText(report);

  auto lines = LinesByHost(report);
  for (const v1::HostSummary& host : report.hosts()) {
    pugi::xml_node test = suite.AddCase("hipvet.hosts", host.name());
    Set(test, "time", absl::StrFormat("%.3f", host.seconds()));
    std::string text =
        absl::StrCat(CountsPhrase(host.counts()), host.simulated() ? " (simulated)" : "",
                     host.waived() > 0 ? absl::StrCat("; ", host.waived(), " waived") : "");
    if (host.exit_code() == kExitConformant && host.verdict() == v1::VERDICT_CONFORMANT) {
      test.append_child("system-out").text() = text;
      continue;
    }
    for (const std::string& line : lines[host.name()]) absl::StrAppend(&text, "\n", line);
    if (!host.reproduce().empty()) absl::StrAppend(&text, "\n", SafeText(host.reproduce()));
    pugi::xml_node trouble = suite.AddTrouble(test, host.exit_code(), host.reason());
    Set(trouble, "type", Name(host.verdict()));
    trouble.text() = text;
  }
  suite.Finish();
  Set(root, "id", report.run().id());
  Set(root, "timestamp",
      absl::FormatTime("%Y-%m-%dT%H:%M:%S",
                       absl::FromUnixSeconds(report.run().start_time().seconds()),
                       absl::UTCTimeZone()));
  std::ostringstream out;
  document.save(out, "  ");
  return std::move(out).str();
}

}  // namespace hipvet
