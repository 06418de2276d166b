#include "client/report/html.h"

#include <algorithm>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "client/report/html_element.h"
#include "client/report/report_script.h"
#include "client/report/report_style.h"

namespace hipvet {
namespace {

constexpr size_t kOpenFailures = 2;

void AddHeader(const v1::Report& report, const Headline& headline, Element parent) {
  Element header = parent.Add("header", ClassOf(headline.tone));
  header.Add("p", "eyebrow")
      .Text(
          absl::StrCat("hipvet ", report.run().hipvet_version(), " · ",
                       absl::FormatTime("%Y-%m-%d %H:%M UTC",
                                        absl::FromUnixSeconds(report.run().start_time().seconds()),
                                        absl::UTCTimeZone())));
  header.Add("h1").Text(headline.verdict);
  header.Add("p", "sentence").Text(headline.sentence);
  if (!headline.exit.empty()) header.Add("p").Text(headline.exit);
  for (const std::string& warning : headline.warnings) header.Add("p", "caution").Text(warning);
  AddVerdictBars(report, header);
  header.Add("p", "muted").Text(headline.run);
}

void AddDetails(const Item& item, Element parent) {
  if (item.details.empty()) return;
  Element list = parent.Add("dl");
  for (const Item::Detail& detail : item.details) {
    if (!detail.label.empty()) list.Add("dt").Text(detail.label);
    const bool hangs = detail.label.empty() && item.details[0].label.empty();
    list.Add("dd", hangs             ? "wide"
                   : detail.verbatim ? "code"
                                     : "")
        .Set("data-label", detail.label)
        .Text(detail.text);
  }
}

void AddItem(const Item& item, bool open, Element parent) {
  const bool is_failure = !item.command.empty();
  Element element =
      parent.Add(is_failure ? "details" : "div", absl::StrCat("item ", ClassOf(item.tone)))
          .Filterable(item.hosts);
  if (is_failure && open) element.Set("open", "");
  Element heading = element.Add(is_failure ? "summary" : "div", "heading");
  heading.Add("span", "tag").Text(item.tag);
  heading.Add("span", "title").Text(item.title);
  AddDetails(item, element);
  if (!is_failure) return;
  Element command = element.Add("div", "command");
  command.Add("code").Text(item.command);
  command.Add("button").Set("type", "button").Set("hidden", "").Text("Copy");
}

void AddSection(const Section& section, Element parent) {
  Element element = parent.Add("section");
  element.Add("h2").Text(section.title).Add("span", "muted").Text(" " + section.subject);
  for (size_t i = 0; i < section.items.size(); ++i)
    AddItem(section.items[i], i < kOpenFailures, element);
  if (section.left_out > 0) {
    element.Add("p", "muted")
        .Text(absl::StrCat("And ", Number(section.left_out), " more, which the JSON report has."));
  }
}

std::string Markup(const pugi::xml_document& document) {
  std::ostringstream out;
  document.print(out, "", pugi::format_raw | pugi::format_no_empty_element_tags);
  return std::move(out).str();
}

}  // namespace

std::string_view ClassOf(Tone tone) {
  constexpr std::string_view kClasses[] = {"plain", "good", "warning", "bad"};
  return kClasses[static_cast<int>(tone)];
}

Element Element::Filterable(const std::vector<std::string_view>& hosts) {
  return Set("data-hosts", absl::StrJoin(hosts, " "));
}

std::string HtmlReport(const v1::Report& report) {
  const Headline headline = HeadlineOf(report, kScreenful);
  pugi::xml_document title;
  Element(title).Add("title").Text(absl::StrCat(
      headline.verdict, ": hipvet ", RunPhrase(report.run().id(), report.run().spec().label())));

  pugi::xml_document body;
  Element main = Element(body).Add("main");
  AddHeader(report, headline, main);
  main.Add("nav");
  AddHostMap(report, main.Add("section"));
  std::vector<Section> sections = SummarySections(report, kPage);
  for (Section& section : sections) {
    for (Item& item : section.items) {
      // An item that is about every host needs no list of them.
      if (std::cmp_equal(item.hosts.size(), report.hosts_size())) item.hosts = {"*"};
    }
    AddSection(section, main);
  }
  if (!report.measurements().empty()) AddPlots(report, main.Add("section"));

  return absl::StrCat(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
)",
                      Markup(title), "\n<style>\n", embedded::report_style, "</style>\n",
                      Markup(body), "\n<script>\n", embedded::report_script,
                      "</script>\n</html>\n");
}

}  // namespace hipvet
