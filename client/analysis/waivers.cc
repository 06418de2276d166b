#include "client/analysis/waivers.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/analysis/facts.h"
#include "client/inventory/inventory.h"
#include "client/yaml/document.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

absl::StatusOr<std::string> ReadText(const YamlNode& key, const YamlNode& value) {
  const std::string_view text = absl::StripAsciiWhitespace(value.text);
  if (text.empty()) return AtLine(key.line, Quoted(key.text) + " needs one value");
  return std::string(text);
}

absl::StatusOr<std::vector<std::string>> ReadList(const YamlNode& key, const YamlNode& value) {
  std::vector<std::string> texts;
  for (const YamlNode* item : value.items.empty() ? std::vector{&value} : value.items) {
    ASSIGN_OR_RETURN(texts.emplace_back(), ReadText(key, *item));
  }
  return texts;
}

absl::Status CheckNoKeyTwice(const YamlNode& map, std::string_view advice) {
  std::set<std::string_view> seen;
  for (const auto& [key, value] : map.entries) {
    if (!seen.insert(key.text).second) {
      return AtLine(key.line, absl::StrCat(Quoted(key.text), " is given twice; ", advice));
    }
  }
  return absl::OkStatus();
}

absl::Status AddHosts(const std::vector<std::string>& expressions, int line, Waiver& waiver) {
  for (const std::string& expression : expressions) {
    const absl::StatusOr<std::vector<InventoryHost>> hosts = ParseHosts(expression);
    RETURN_IF_ERROR(AtLine(line, hosts.status()));
    for (const InventoryHost& host : *hosts) waiver.hosts.insert(absl::AsciiStrToLower(host.name));
  }
  return absl::OkStatus();
}

// A misspelt or empty scope must not widen a waiver to the whole fleet.
absl::Status ReadScope(const YamlNode& scope_key, const YamlNode& scope, Waiver& waiver) {
  if (scope.text == "all") return absl::OkStatus();
  if (scope.entries.empty()) {
    return AtLine(scope_key.line, "a scope is 'all', or lines such as 'hosts: gpu[01-04]'");
  }
  RETURN_IF_ERROR(CheckNoKeyTwice(scope, "give it a list"));
  for (const auto& [key, value] : scope.entries) {
    ASSIGN_OR_RETURN(std::vector<std::string> values, ReadList(key, value));
    const int fact = std::ranges::find(kFactNames, key.text) - kFactNames.begin();
    if (key.text == "hosts") {
      RETURN_IF_ERROR(AddHosts(values, key.line, waiver));
    } else if (key.text == "gpus") {
      waiver.gpus = std::move(values);
    } else if (fact <= kModel) {
      waiver.facts[fact] = std::move(values);
    } else {
      return AtLine(
          key.line,
          "a scope has hosts, gpus, driver, runtime, firmware, kernel and model, but no " +
              Quoted(key.text));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadField(const YamlNode& key, const YamlNode& value, Waiver& waiver) {
  const std::string& name = key.text;
  if (name == "scope") return ReadScope(key, value, waiver);
  if (name != "selector" && name != "reason" && name != "expires") {
    return AtLine(key.line,
                  "a waiver has a selector, scope, reason and expires, but no " + Quoted(name));
  }
  ASSIGN_OR_RETURN(const std::string text, ReadText(key, value));
  if (name == "reason") {
    waiver.reason = text;
  } else if (name == "selector") {
    const absl::StatusOr<Selector> selector = Selector::Parse(text);
    RETURN_IF_ERROR(AtLine(key.line, selector.status()));
    waiver.selector = *selector;
    waiver.selector_text = text;
  } else if (!absl::ParseCivilTime(text, &waiver.expires) || text.find('-') != 4) {
    return AtLine(key.line, Quoted(text) + " is not a date; write YYYY-MM-DD");
  }
  return absl::OkStatus();
}

absl::StatusOr<Waiver> ReadWaiver(const YamlNode& node, absl::CivilDay today) {
  Waiver waiver{.line = node.line};
  if (node.kind != YamlNode::kMap) {
    return AtLine(node.line, "a waiver starts with '- selector: ...'");
  }
  RETURN_IF_ERROR(CheckNoKeyTwice(node, "start each waiver with '- '"));
  for (const auto& [key, value] : node.entries) RETURN_IF_ERROR(ReadField(key, value, waiver));
  for (const char* key : {"selector", "reason", "expires"}) {
    if (node.Find(key) == nullptr) return AtLine(node.line, "this waiver lacks " + Quoted(key));
  }
  waiver.expired = waiver.expires < today;
  return waiver;
}

}  // namespace

absl::StatusOr<std::vector<Waiver>> ParseWaivers(const std::string& text, absl::Time now) {
  ASSIGN_OR_RETURN(const YamlFile file, YamlFile::Parse(text));
  std::vector<Waiver> waivers;
  for (const YamlNode* list : file.documents()) {
    if (list->entries.size() == 1 && list->Find("waivers")) list = list->Find("waivers");
    if (list->kind != YamlNode::kList && list->kind != YamlNode::kNull) {
      return AtLine(list->line, "expected a list of waivers, each starting '- selector: ...'");
    }
    for (const YamlNode* node : list->items) {
      ASSIGN_OR_RETURN(waivers.emplace_back(),
                       ReadWaiver(*node, absl::ToCivilDay(now, absl::UTCTimeZone())));
    }
  }
  return waivers;
}

absl::StatusOr<std::vector<Waiver>> LoadWaivers(const std::string& path, absl::Time now) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  absl::StatusOr<std::vector<Waiver>> waivers = ParseWaivers(text, now);
  RETURN_IF_ERROR(Within(path, waivers.status()));
  return waivers;
}

}  // namespace hipvet
