#ifndef HIPVET_CLIENT_INVENTORY_FOLD_H_
#define HIPVET_CLIENT_INVENTORY_FOLD_H_

#include <string>
#include <string_view>
#include <vector>

namespace hipvet {

// An expression that expands to exactly these names, such as `rack[1-2]-gpu[01-16],login`.
std::string FoldHosts(const std::vector<std::string_view>& names);

// The same in parts, each of which is an expression.
std::vector<std::string> FoldHostsInParts(const std::vector<std::string_view>& names);

template <typename Names>
std::string FoldHosts(const Names& names) {
  return FoldHosts(std::vector<std::string_view>(names.begin(), names.end()));
}

}  // namespace hipvet

#endif  // HIPVET_CLIENT_INVENTORY_FOLD_H_
