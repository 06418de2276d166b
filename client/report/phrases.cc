#include "client/report/phrases.h"

#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/inventory/fold.h"
#include "common/selector.h"

namespace hipvet {

std::string Number(uint64_t number) {
  std::string digits = absl::StrCat(number);
  for (int place = static_cast<int>(digits.size()) - 3; place > 0; place -= 3)
    digits.insert(place, ",");
  return digits;
}

std::string Counted(uint64_t number, std::string_view noun) {
  return absl::StrCat(Number(number), " ", noun, number == 1 ? "" : "s");
}

std::string Quantity(double value, std::string_view unit) {
  const bool large = std::abs(value) >= 999.5 && std::abs(value) < 1e15;
  return absl::StrCat(large ? absl::StrFormat("%.0f", value) : absl::StrFormat("%.3g", value),
                      unit.empty() ? "" : " ", unit);
}

std::string CountsPhrase(const v1::Counts& counts) {
  const std::pair<uint64_t, std::string_view> all[] = {{counts.pass(), "pass"},
                                                       {counts.fail(), "fail"},
                                                       {counts.crash(), "crash"},
                                                       {counts.timeout(), "timeout"},
                                                       {counts.error(), "error"},
                                                       {counts.not_run(), "not run"},
                                                       {counts.unsupported(), "unsupported"}};
  std::vector<std::string> parts;
  for (const auto& [count, name] : all) {
    if (count > 0) parts.push_back(absl::StrCat(Number(count), " ", name));
  }
  return parts.empty() ? "none" : absl::StrJoin(parts, ", ");
}

std::string Listed(const std::vector<std::string>& items, size_t width) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0 && text.size() + items[i].size() > width) {
      return absl::StrCat(text, " and ", Number(items.size() - i), " more");
    }
    absl::StrAppend(&text, i > 0 ? ", " : "", items[i]);
  }
  return text;
}

std::string HostList(const std::vector<std::string_view>& hosts, size_t width) {
  std::string folded = FoldHosts(hosts);
  if (folded.size() <= width) return folded;
  const size_t comma = folded.rfind(',', width);
  return comma == std::string::npos ? folded : folded.substr(0, comma) + ",...";
}

std::string HostsPhrase(const Strings& hosts, size_t width) {
  if (hosts.size() == 1) return hosts[0];
  return absl::StrCat(Counted(hosts.size(), "host"), ": ",
                      HostList({hosts.begin(), hosts.end()}, width));
}

std::string ScenarioList(const Strings& cases, size_t width) {
  std::vector<std::string> scenarios;
  absl::flat_hash_set<std::string_view> seen;
  for (const std::string& name : cases) {
    if (seen.insert(ScenarioOf(name)).second) scenarios.emplace_back(ScenarioOf(name));
  }
  return Listed(scenarios, width);
}

std::string RunPhrase(std::string_view id, std::string_view label) {
  return label.empty() ? absl::StrCat("run ", id) : absl::StrCat("run ", id, " (", label, ")");
}

}  // namespace hipvet
