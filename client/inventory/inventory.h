#ifndef HIPVET_CLIENT_INVENTORY_INVENTORY_H_
#define HIPVET_CLIENT_INVENTORY_INVENTORY_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/inventory/host.h"  // IWYU pragma: export

namespace hipvet {

// Which hosts are wanted, as the command line says it.
struct InventoryRequest {
  std::vector<std::string> expressions;  // --hosts
  std::vector<std::string> files;        // --inventory, where "-" is standard input
  std::vector<std::string> groups;       // --group: any of these groups of the files
  std::vector<std::string> excludes;     // --exclude-hosts: expressions, by name or address
};

// The hosts in the order written, each once. Finding none is an error. `other_names` gets the names
// that were dropped for having an earlier one's address and port.
absl::StatusOr<std::vector<InventoryHost>> LoadInventory(
    const InventoryRequest& request, std::vector<std::string>* other_names = nullptr);

// The hosts of one expression, such as `rack[1-4]-gpu[01-16]:7000,[::1]`.
absl::StatusOr<std::vector<InventoryHost>> ParseHosts(std::string_view expression);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_INVENTORY_INVENTORY_H_
