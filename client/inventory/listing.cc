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
  ASSIGN_OR_RETURN(InventoryHost host, InventoryHost::ParseNamed(name));
  if (!variables.address.empty()) {
    std::string address = variables.address;
    if (absl::StrContains(address, "{{")) {
      absl::StrReplaceAll({{"{{ inventory_hostname }}", name}, {"{{inventory_hostname}}", name}},
                          &address);
    }
    if (absl::StrContains(address, "{{")) {
      return absl::InvalidArgumentError(absl::StrCat("the address of ", name, " is the template ",
                                                     Quoted(address), "; write it out"));
    }
    ASSIGN_OR_RETURN(const InventoryHost reached, InventoryHost::Parse(address));
    host.host = reached.host;
    if (reached.is_unix_socket()) return InventoryHost{name, reached.host, reached.port};
  }
  if (!variables.port.empty()) {
    ASSIGN_OR_RETURN(host.port, ParsePort(variables.port));
  }
  return host;
}

// Names with one address count once. That must not make one host of several machines that ssh
// reaches through forwarded ports, and so pass all but the first untested.
class Forwards {
 public:
  absl::Status Check(const InventoryHost& host, const HostVariables& variables) {
    if (variables.address.empty()) return absl::OkStatus();
    const std::string ssh_port = variables.ssh_port.empty() ? "22" : variables.ssh_port;
    const First& first =
        firsts_.try_emplace(host.Target(), First{host.name, ssh_port}).first->second;
    if (first.ssh_port == ssh_port) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(first.name, " and ", host.name,
                     " have different ports for ssh, but would both be reached at ", host.Target(),
                     "; give each its hipvet_port"));
  }

 private:
  struct First {
    std::string name;
    std::string ssh_port;
  };
  absl::flat_hash_map<std::string, First> firsts_;  // By target.
};

}  // namespace

void HostVariables::Set(std::string_view key, std::string_view value) {
  if (key == "ansible_host" || key == "ansible_ssh_host") address = value;
  if (key == "hipvet_port") port = value;
  if (key == "ansible_port" || key == "ansible_ssh_port") ssh_port = value;
}

void HostVariables::Update(const HostVariables& newer) {
  if (!newer.address.empty()) address = newer.address;
  if (!newer.port.empty()) port = newer.port;
  if (!newer.ssh_port.empty()) ssh_port = newer.ssh_port;
}

absl::StatusOr<size_t> Listing::AddHost(std::string name, const HostVariables& variables,
                                        int line) {
  const auto [place, is_new] = places_.try_emplace(name, entries_.size());
  if (is_new) entries_.push_back({.name = std::move(name), .line = line});
  if (entries_.size() > kMaxHosts) return AtLine(line, TooManyHosts());
  entries_[place->second].variables.Update(variables);
  return place->second;
}

absl::Status Listing::AddAnsibleHosts(std::string_view pattern, Group& group,
                                      HostVariables variables, int line) {
  const auto [name_pattern, ssh_port] = SplitPort(pattern);
  if (ssh_port) {
    RETURN_IF_ERROR(AtLine(line, ParsePort(*ssh_port).status()));
    if (variables.ssh_port.empty()) variables.ssh_port = *ssh_port;
  }
  absl::StatusOr<std::vector<std::string>> names = ExpandAnsiblePattern(name_pattern);
  RETURN_IF_ERROR(AtLine(line, names.status()));
  for (std::string& name : *names) {
    ASSIGN_OR_RETURN(group.hosts.emplace_back(), AddHost(std::move(name), variables, line));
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
    if (shared.address.empty() && shared.port.empty() && shared.ssh_port.empty()) continue;
    for (const size_t host : Members({name})) variables[host].Update(shared);
  }

  bool any_ssh_port = false;
  for (size_t place = 0; place < entries_.size(); ++place) {
    variables[place].Update(entries_[place].variables);
    any_ssh_port = any_ssh_port || !variables[place].ssh_port.empty();
  }

  const std::vector<size_t> members = Members(group_names);
  std::vector<InventoryHost> hosts;
  hosts.reserve(members.size());
  Forwards forwards;
  for (const size_t place : members) {
    const Entry& entry = entries_[place];
    absl::StatusOr<InventoryHost> host = Resolve(entry.name, variables[place]);
    RETURN_IF_ERROR(AtLine(entry.line, host.status()));
    if (any_ssh_port) RETURN_IF_ERROR(AtLine(entry.line, forwards.Check(*host, variables[place])));
    hosts.push_back(*std::move(host));
  }
  return hosts;
}

}  // namespace hipvet
