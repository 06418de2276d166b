#ifndef HIPVET_CLIENT_INVENTORY_EXPAND_H_
#define HIPVET_CLIENT_INVENTORY_EXPAND_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hipvet {

inline constexpr size_t kMaxHosts = 1'000'000;

absl::Status TooManyHosts();

// Expands an expression as Slurm and ClusterShell write it: `gpu[01-08/2,11]-ib,login!gpu03-ib`.
// Commas and spaces join, `!` takes away, `&` intersects and `^` takes what only one side has, all
// from left to right. A name that is written twice may come twice.
absl::StatusOr<std::vector<std::string>> ExpandExpression(std::string_view expression);

// Expands one name with Ansible's ranges: `gpu[01:16:2]-[a:c]`.
absl::StatusOr<std::vector<std::string>> ExpandAnsiblePattern(std::string_view pattern);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_INVENTORY_EXPAND_H_
