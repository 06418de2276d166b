#include "client/inventory/inventory.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/inventory/expand.h"
#include "client/inventory/formats.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

using Hosts = std::vector<InventoryHost>;

bool LooksLikeYaml(std::string_view first_line) {
  const std::string_view word = first_line.substr(0, first_line.find_first_of(" \t"));
  return word == "---" || word == "-" || word == "%YAML" ||
         (word.ends_with(':') && !word.ends_with("::"));
}

// The format is told from the content, since standard input has no file name.
absl::StatusOr<Hosts> ParseFile(std::string_view path, const std::string& text,
                                const std::vector<std::string>& groups,
                                std::set<std::string>& known_groups) {
  Listing listing;
  if (absl::StripLeadingAsciiWhitespace(text).starts_with('{')) {
    RETURN_IF_ERROR(ReadJsonInventory(text, !groups.empty(), listing));
  } else if (const std::vector<Line> first = MeaningfulLines(text, 1); !first.empty()) {
    if (LooksLikeYaml(first[0].text)) {
      RETURN_IF_ERROR(ReadAnsibleYaml(text, listing));
    } else {
      const std::vector<Line> lines = MeaningfulLines(text);
      const bool is_ini = path.ends_with(".ini") || LooksLikeAnsibleIni(lines);
      RETURN_IF_ERROR(is_ini ? ReadAnsibleIni(lines, listing) : ReadHostList(lines, listing));
    }
  }
  ASSIGN_OR_RETURN(Hosts hosts, listing.Select(groups));
  if (hosts.empty() && groups.empty()) return absl::InvalidArgumentError("has no hosts");
  for (std::string& name : listing.GroupNames()) known_groups.insert(std::move(name));
  return hosts;
}

absl::StatusOr<Hosts> ReadExpression(std::string_view expression) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandExpression(expression));
  Hosts hosts;
  hosts.reserve(names.size());
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(hosts.emplace_back(), InventoryHost::ParseNamed(name));
  }
  return hosts;
}

absl::Status CheckGroups(const InventoryRequest& request, const std::set<std::string>& known) {
  constexpr size_t kShown = 20;
  for (const std::string& group : request.groups) {
    if (known.contains(group)) continue;
    if (request.files.empty()) return absl::InvalidArgumentError("--group needs --inventory");
    std::vector<std::string> shown;
    for (auto name = known.begin(); name != known.end() && shown.size() < kShown; ++name) {
      shown.push_back(Quoted(*name));
    }
    return absl::InvalidArgumentError(absl::StrCat("the inventory has no group ", Quoted(group),
                                                   "; it has ", absl::StrJoin(shown, ", "),
                                                   known.size() > kShown ? ", ..." : ""));
  }
  return absl::OkStatus();
}

std::string Identity(const InventoryHost& host) {
  return host.is_unix_socket() ? host.host : absl::AsciiStrToLower(host.Target());
}

// Excluding a daemon by one name excludes it under all. A name with no port stands for every port.
absl::StatusOr<absl::flat_hash_set<std::string>> ExcludedIdentities(
    const std::vector<std::string>& excludes, const Hosts& hosts) {
  absl::flat_hash_set<std::string> names;
  for (const std::string& expression : excludes) {
    const absl::StatusOr<Hosts> excluded = ReadExpression(expression);
    RETURN_IF_ERROR(Within("--exclude-hosts", excluded.status()));
    for (const InventoryHost& host : *excluded) {
      names.insert(SplitPort(host.name).second ? Identity(host) : absl::AsciiStrToLower(host.host));
    }
  }
  absl::flat_hash_set<std::string> identities;
  if (names.empty()) return identities;
  for (const InventoryHost& host : hosts) {
    std::string identity = Identity(host);
    if (names.contains(identity) || names.contains(absl::AsciiStrToLower(host.host)) ||
        names.contains(absl::AsciiStrToLower(host.name))) {
      identities.insert(std::move(identity));
    }
  }
  return identities;
}

// Keeps the first name of each daemon whose identity is not `excluded`.
absl::StatusOr<Hosts> Distinct(Hosts hosts, const absl::flat_hash_set<std::string>& excluded,
                               std::vector<std::string>* other_names) {
  Hosts kept;
  kept.reserve(hosts.size());  // So that the views below stay valid.
  absl::flat_hash_set<std::string> taken(hosts.size());
  absl::flat_hash_set<std::string_view> names(hosts.size());
  for (InventoryHost& host : hosts) {
    std::string identity = Identity(host);
    if (excluded.contains(identity)) continue;
    if (!taken.insert(std::move(identity)).second) {
      if (other_names != nullptr && !names.contains(host.name)) other_names->push_back(host.name);
      continue;
    }
    kept.push_back(std::move(host));
    if (!names.insert(kept.back().name).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("host ", kept.back().name, " is given two different addresses"));
    }
  }
  return kept;
}

}  // namespace

absl::StatusOr<Hosts> LoadInventory(const InventoryRequest& request,
                                    std::vector<std::string>* other_names) {
  Hosts hosts;
  const auto add = [&](std::string_view source, absl::StatusOr<Hosts> more) {
    if (!more.ok()) return Within(source, more.status());
    hosts.insert(hosts.end(), std::move_iterator(more->begin()), std::move_iterator(more->end()));
    return hosts.size() > kMaxHosts ? Within(source, TooManyHosts()) : absl::OkStatus();
  };
  std::set<std::string> known_groups;
  for (const std::string& path : request.files) {
    ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
    RETURN_IF_ERROR(add(path == "-" ? "standard input" : path,
                        ParseFile(path, text, request.groups, known_groups)));
  }
  RETURN_IF_ERROR(CheckGroups(request, known_groups));
  for (const std::string& expression : request.expressions) {
    RETURN_IF_ERROR(add("--hosts", ReadExpression(expression)));
  }
  if (hosts.empty()) {
    return absl::InvalidArgumentError(request.groups.empty() ? "no hosts were given"
                                                             : "those groups have no hosts");
  }
  ASSIGN_OR_RETURN(const auto excluded, ExcludedIdentities(request.excludes, hosts));
  ASSIGN_OR_RETURN(hosts, Distinct(std::move(hosts), excluded, other_names));
  if (hosts.empty()) return absl::InvalidArgumentError("every host is excluded");
  return hosts;
}

absl::StatusOr<Hosts> ParseHosts(std::string_view expression) {
  ASSIGN_OR_RETURN(Hosts hosts, ReadExpression(expression));
  if (hosts.empty()) return absl::InvalidArgumentError(Quoted(expression) + " names no host");
  return Distinct(std::move(hosts), {}, nullptr);
}

}  // namespace hipvet
