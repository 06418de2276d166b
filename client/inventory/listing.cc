#include "client/inventory/listing.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/inventory/expand.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

absl::StatusOr<InventoryHost> Resolve(const std::string& name, const HostVariables& variables) {
  ASSIGN_OR_RETURN(InventoryHost host, InventoryHost::Parse(name));
  if (!variables.address.empty()) {
    const std::string address = absl::StrReplaceAll(
        variables.address, {{"{{ inventory_hostname }}", name}, {"{{inventory_hostname}}", name}});
    if (absl::StrContains(address, "{{")) {
      return absl::InvalidArgumentError(absl::StrCat("the address of ", name, " is the template ",
                                                     Quoted(address), "; write it out"));
    }
    ASSIGN_OR_RETURN(const InventoryHost reached, InventoryHost::Parse(address));
    host.host = reached.host;
  }
  if (!variables.port.empty()) {
    ASSIGN_OR_RETURN(host.port, ParsePort(variables.port));
  }
  return host;
}

}  // namespace

void HostVariables::Set(std::string_view key, std::string_view value) {
  if (key == "ansible_host" || key == "ansible_ssh_host") address = value;
  if (key == "hipvet_port") port = value;
}

void HostVariables::Update(const HostVariables& newer) {
  if (!newer.address.empty()) address = newer.address;
  if (!newer.port.empty()) port = newer.port;
}

absl::StatusOr<size_t> Listing::AddHost(std::string name, const HostVariables& variables,
                                        int line) {
  const auto [place, is_new] = places_.try_emplace(name, entries_.size());
  if (is_new) entries_.push_back({.name = std::move(name), .line = line});
  if (entries_.size() > kMaxHosts) return AtLine(line, TooManyHosts());
  entries_[place->second].variables.Update(variables);
  return place->second;
}

absl::Status Listing::AddAnsibleHosts(std::string_view pattern, std::string_view group_name,
                                      const HostVariables& variables, int line) {
  const auto [name_pattern, ssh_port] = SplitPort(pattern);
  RETURN_IF_ERROR(AtLine(line, ParsePort(ssh_port.value_or("22")).status()));
  absl::StatusOr<std::vector<std::string>> names = ExpandAnsiblePattern(name_pattern);
  RETURN_IF_ERROR(AtLine(line, names.status()));
  std::vector<size_t>& members = group(group_name).hosts;
  for (std::string& name : *names) {
    ASSIGN_OR_RETURN(members.emplace_back(), AddHost(std::move(name), variables, line));
  }
  return absl::OkStatus();
}

std::vector<std::string> Listing::GroupNames() const {
  std::vector<std::string> names;
  names.reserve(groups_.size());
  for (const auto& [name, unused] : groups_) names.push_back(name);
  return names;
}

absl::StatusOr<std::vector<std::string>> Listing::GroupsByDepth() {
  std::map<std::string, int> parents;
  for (const auto& [name, parent] : groups_) {
    parents.try_emplace(name, 0);
    for (const std::string& child : parent.children) parents[child] += name == "all" ? 0 : 1;
  }
  std::vector<std::string> order = {"all"};
  for (const auto& [name, count] : parents) {
    if (count == 0 && name != "all") order.push_back(name);
  }
  for (size_t level = 1, end = order.size(); level < end; end = order.size()) {
    for (; level < end; ++level) {
      for (const std::string& child : group(order[level]).children) {
        if (--parents[child] == 0) order.push_back(child);
      }
    }
    std::sort(order.begin() + end, order.end());
  }
  for (const auto& [name, count] : parents) {
    if (count > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("group ", Quoted(name), " is among groups that contain each other"));
    }
  }
  return order;
}

std::vector<size_t> Listing::Members(const std::vector<std::string>& group_names) const {
  std::vector<size_t> members;
  if (group_names.empty() || std::ranges::count(group_names, "all") > 0) {
    members.resize(entries_.size());
    std::iota(members.begin(), members.end(), 0);
    return members;
  }
  std::set<std::string> seen;
  for (std::vector<std::string> pending = group_names; !pending.empty();) {
    const auto found = groups_.find(pending.back());
    pending.pop_back();
    if (found == groups_.end() || !seen.insert(found->first).second) continue;
    members.insert(members.end(), found->second.hosts.begin(), found->second.hosts.end());
    pending.insert(pending.end(), found->second.children.begin(), found->second.children.end());
  }
  std::ranges::sort(members);
  members.erase(std::unique(members.begin(), members.end()), members.end());
  return members;
}

absl::StatusOr<std::vector<InventoryHost>> Listing::Select(
    const std::vector<std::string>& group_names) {
  // A host is ungrouped only if no other group has it, wherever it was written.
  std::vector<bool> grouped(entries_.size());
  for (const auto& [name, other] : groups_) {
    if (name == "all" || name == "ungrouped") continue;
    for (const size_t host : other.hosts) grouped[host] = true;
  }
  std::vector<size_t>& ungrouped = group("ungrouped").hosts = {};
  for (size_t host = 0; host < entries_.size(); ++host) {
    if (!grouped[host]) ungrouped.push_back(host);
  }

  ASSIGN_OR_RETURN(const std::vector<std::string> order, GroupsByDepth());
  std::vector<HostVariables> variables(entries_.size());
  for (const std::string& name : order) {
    const HostVariables& shared = group(name).variables;
    if (shared.address.empty() && shared.port.empty()) continue;
    for (const size_t host : Members({name})) variables[host].Update(shared);
  }

  std::vector<InventoryHost> hosts;
  for (const size_t place : Members(group_names)) {
    const Entry& entry = entries_[place];
    variables[place].Update(entry.variables);
    absl::StatusOr<InventoryHost> host = Resolve(entry.name, variables[place]);
    RETURN_IF_ERROR(AtLine(entry.line, host.status()));
    hosts.push_back(*std::move(host));
  }
  return hosts;
}

}  // namespace hipvet
