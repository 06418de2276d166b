#ifndef HIPVET_CLIENT_INVENTORY_LISTING_H_
#define HIPVET_CLIENT_INVENTORY_LISTING_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/inventory/host.h"

namespace hipvet {

// What an inventory says of how to reach a host, or all the hosts of a group.
struct HostVariables {
  // Takes `ansible_host`, `hipvet_port` and `ansible_port`, and ignores all else.
  void Set(std::string_view key, std::string_view value);
  void Update(const HostVariables& newer);

  std::string address;
  std::string port;
  std::string ssh_port;  // It tells machines behind one address apart.
};

// The hosts and groups of one file, whatever its format.
class Listing {
 public:
  struct Group {
    std::vector<size_t> hosts;
    std::vector<std::string> children;
    HostVariables variables;
  };

  // Adding a host again adds to its groups and variables. Returns its place, for Group::hosts.
  absl::StatusOr<size_t> AddHost(std::string name, const HostVariables& variables, int line);

  // Adds the hosts of a name with Ansible's ranges and perhaps ssh's port.
  absl::Status AddAnsibleHosts(std::string_view pattern, Group& group, HostVariables variables,
                               int line);

  // Makes the group if it is new.
  Group& group(std::string_view name) { return groups_[std::string(name)]; }
  std::vector<std::string> GroupNames() const;

  // The hosts in any of `group_names` or their descendants; all hosts if none is named.
  absl::StatusOr<std::vector<InventoryHost>> Select(const std::vector<std::string>& group_names);

 private:
  struct Entry {
    std::string name;
    HostVariables variables;
    int line = 0;
  };

  // The groups with each parent before its children, as Ansible applies their variables.
  absl::StatusOr<std::vector<std::string>> GroupsByDepth();
  std::vector<size_t> Members(const std::vector<std::string>& group_names) const;

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, size_t> places_;
  std::map<std::string, Group> groups_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_INVENTORY_LISTING_H_
