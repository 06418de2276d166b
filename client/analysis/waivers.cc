#include "client/analysis/waivers.h"

#include <algorithm>
#include <set>
#include <yaml-cpp/yaml.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/analysis/facts.h"
#include "client/inventory/inventory.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

int LineOf(const YAML::Node& node) { return node.Mark().line + 1; }

absl::StatusOr<std::string> ReadText(const YAML::Node& key, const YAML::Node& value) {
  const std::string_view text = absl::StripAsciiWhitespace(value.Scalar());
  if (text.empty()) return AtLine(LineOf(key), Quoted(key.Scalar()) + " needs one value");
  return std::string(text);
}

absl::StatusOr<std::vector<std::string>> ReadList(const YAML::Node& key, const YAML::Node& value) {
  std::vector<std::string> texts;
  if (!value.IsSequence() || value.size() == 0) {
    ASSIGN_OR_RETURN(texts.emplace_back(), ReadText(key, value));
    return texts;
  }
  for (const auto& item : value) {
    ASSIGN_OR_RETURN(texts.emplace_back(), ReadText(key, item));
  }
  return texts;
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
absl::Status ReadScope(const YAML::Node& scope_key, const YAML::Node& scope, Waiver& waiver) {
  if (scope.Scalar() == "all") return absl::OkStatus();
  if (!scope.IsMap() || scope.size() == 0) {
    return AtLine(LineOf(scope_key), "a scope is 'all', or lines such as 'hosts: gpu[01-04]'");
  }
  for (const auto& entry : scope) {
    const std::string& key = entry.first.Scalar();
    ASSIGN_OR_RETURN(std::vector<std::string> values, ReadList(entry.first, entry.second));
    const int fact = std::ranges::find(kFactNames, key) - kFactNames.begin();
    if (key == "hosts") {
      RETURN_IF_ERROR(AddHosts(values, LineOf(entry.first), waiver));
    } else if (key == "gpus") {
      waiver.gpus = std::move(values);
    } else if (fact <= kModel) {
      waiver.facts[fact] = std::move(values);
    } else {
      return AtLine(
          LineOf(entry.first),
          "a scope has hosts, gpus, driver, runtime, firmware, kernel and model, but no " +
              Quoted(key));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadField(const YAML::Node& key, const YAML::Node& value, Waiver& waiver) {
  const std::string& name = key.Scalar();
  if (name == "scope") return ReadScope(key, value, waiver);
  if (name != "selector" && name != "reason" && name != "expires") {
    return AtLine(LineOf(key),
                  "a waiver has a selector, scope, reason and expires, but no " + Quoted(name));
  }
  ASSIGN_OR_RETURN(const std::string text, ReadText(key, value));
  if (name == "reason") {
    waiver.reason = text;
  } else if (name == "selector") {
    const absl::StatusOr<Selector> selector = Selector::Parse(text);
    RETURN_IF_ERROR(AtLine(LineOf(key), selector.status()));
    waiver.selector = *selector;
    waiver.selector_text = text;
  } else if (!absl::ParseCivilTime(text, &waiver.expires) || text.find('-') != 4) {
    return AtLine(LineOf(key), Quoted(text) + " is not a date; write YYYY-MM-DD");
  }
  return absl::OkStatus();
}

absl::StatusOr<Waiver> ReadWaiver(const YAML::Node& node, absl::CivilDay today) {
  Waiver waiver{.line = LineOf(node)};
  if (!node.IsMap()) return AtLine(waiver.line, "a waiver starts with '- selector: ...'");
  std::set<std::string> seen;
  for (const auto& entry : node) {
    if (!seen.insert(entry.first.Scalar()).second) {
      return AtLine(LineOf(entry.first),
                    Quoted(entry.first.Scalar()) + " is given twice; start each waiver with '- '");
    }
    RETURN_IF_ERROR(ReadField(entry.first, entry.second, waiver));
  }
  for (const char* key : {"selector", "reason", "expires"}) {
    if (!seen.contains(key)) return AtLine(waiver.line, "this waiver lacks " + Quoted(key));
  }
  waiver.expired = waiver.expires < today;
  return waiver;
}

}  // namespace

absl::StatusOr<std::vector<Waiver>> ParseWaivers(const std::string& text, absl::Time now) try {
  std::vector<Waiver> waivers;
  for (const YAML::Node& root : YAML::LoadAll(text)) {
    const YAML::Node list =
        root.IsMap() && root.size() == 1 && root["waivers"] ? root["waivers"] : root;
    if (list.IsNull()) continue;
    if (!list.IsSequence()) {
      return AtLine(LineOf(list), "expected a list of waivers, each starting '- selector: ...'");
    }
    for (const auto& node : list) {
      ASSIGN_OR_RETURN(waivers.emplace_back(),
                       ReadWaiver(node, absl::ToCivilDay(now, absl::UTCTimeZone())));
    }
  }
  return waivers;
} catch (const YAML::Exception& error) {
  return BadYaml(text, error.mark.line + 1, error.msg);
}

absl::StatusOr<std::vector<Waiver>> LoadWaivers(const std::string& path, absl::Time now) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  absl::StatusOr<std::vector<Waiver>> waivers = ParseWaivers(text, now);
  RETURN_IF_ERROR(Within(path, waivers.status()));
  return waivers;
}

}  // namespace hipvet
