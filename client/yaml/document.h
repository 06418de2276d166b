#ifndef HIPVET_CLIENT_YAML_DOCUMENT_H_
#define HIPVET_CLIENT_YAML_DOCUMENT_H_

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hipvet {

// A value, with its aliases and merge keys resolved. It never contains itself.
struct YamlNode {
  enum Kind { kNull, kScalar, kList, kMap };
  struct Entry {
    const YamlNode& key;  // Its text, and its line.
    const YamlNode& value;
  };

  // The value of a map's key, or null.
  const YamlNode* Find(std::string_view key) const;

  Kind kind = kNull;
  int line = 0;
  std::string text;                    // Empty unless it is a scalar.
  std::vector<const YamlNode*> items;  // Of a list.
  std::vector<Entry> entries;          // Of a map. A key that is written twice comes twice.
};

// The documents of a file.
class YamlFile {
 public:
  // An error names the line.
  static absl::StatusOr<YamlFile> Parse(std::string_view text);

  YamlFile(YamlFile&&) = default;

  const std::vector<const YamlNode*>& documents() const { return documents_; }

 private:
  YamlFile() = default;

  std::deque<YamlNode> nodes_;
  std::vector<const YamlNode*> documents_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_YAML_DOCUMENT_H_
