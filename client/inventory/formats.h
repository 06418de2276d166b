#ifndef HIPVET_CLIENT_INVENTORY_FORMATS_H_
#define HIPVET_CLIENT_INVENTORY_FORMATS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "client/inventory/listing.h"

namespace hipvet {

// A line of a file that says something.
struct Line {
  int number = 0;
  std::string_view text;  // Without a comment or the space around it.
};

std::vector<Line> MeaningfulLines(std::string_view text, size_t most = SIZE_MAX);

// Expressions, an Open MPI hostfile, or what `kubectl get nodes` prints as names or as a table.
absl::Status ReadHostList(const std::vector<Line>& lines, Listing& listing);

bool LooksLikeAnsibleIni(const std::vector<Line>& lines);
absl::Status ReadAnsibleIni(const std::vector<Line>& lines, Listing& listing);

absl::Status ReadAnsibleYaml(const std::string& text, Listing& listing);

// What `kubectl get nodes -o json` or `ansible-inventory --list` prints. Nodes have many labels, so
// those become groups only `with_labels`.
absl::Status ReadJsonInventory(const std::string& text, bool with_labels, Listing& listing);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_INVENTORY_FORMATS_H_
