#include "client/yaml/document.h"

#include <yaml.h>

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"
#include "utf8_validity.h"

namespace hipvet {
namespace {

constexpr int kMaxDepth = 200;
// Aliases can make a small file endless to whoever walks it.
constexpr size_t kMaxAliasedNodes = 20'000'000;

std::string_view View(const yaml_char_t* text) { return reinterpret_cast<const char*>(text); }

int LineAt(std::string_view text, size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

bool IsMerge(const YamlNode::Entry& entry) { return entry.key.text == "<<"; }

// A map's own keys win, and of several merged maps the first.
absl::Status Merge(YamlNode& map) {
  std::vector<YamlNode::Entry> entries;
  absl::flat_hash_set<std::string_view> keys;
  for (const YamlNode::Entry& entry : map.entries) keys.insert(entry.key.text);
  for (const YamlNode::Entry& entry : map.entries) {
    if (!IsMerge(entry)) {
      entries.push_back(entry);
      continue;
    }
    const YamlNode& value = entry.value;
    for (const YamlNode* other :
         value.kind == YamlNode::kList ? value.items : std::vector{&value}) {
      if (other->kind != YamlNode::kMap) return AtLine(entry.key.line, "'<<' merges only maps");
      for (const YamlNode::Entry& merged : other->entries) {
        if (keys.insert(merged.key.text).second) entries.push_back(merged);
      }
    }
  }
  map.entries.swap(entries);
  return absl::OkStatus();
}

// Makes nodes of libyaml's events. Its own loader has no limits, and finds an anchor by a search
// of them all.
class Loader {
 public:
  Loader(std::string_view text, std::deque<YamlNode>& nodes) : text_(text), nodes_(nodes) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()),
                                 text.size());
  }
  Loader(const Loader&) = delete;
  ~Loader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  absl::Status ReadDocuments(std::vector<const YamlNode*>& documents) {
    while (event_.type != YAML_STREAM_END_EVENT) {
      RETURN_IF_ERROR(Next());
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      RETURN_IF_ERROR(Next());
      ASSIGN_OR_RETURN(documents.emplace_back(), Read(0, /*is_key=*/false));
    }
    return absl::OkStatus();
  }

 private:
  struct Anchor {
    const YamlNode* node;
    size_t size;  // How many nodes a walk of it meets.
  };

  int line() const { return static_cast<int>(event_.start_mark.line) + 1; }

  absl::Status Next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return absl::OkStatus();
    const int line = parser_.error == YAML_READER_ERROR
                         ? LineAt(text_, parser_.problem_offset)
                         : static_cast<int>(parser_.problem_mark.line) + 1;
    const size_t tab = text_.find("\n\t");
    if (tab != std::string_view::npos && LineAt(text_, tab + 1) == line) {
      return AtLine(line, "indent YAML with spaces, not tabs");
    }
    return AtLine(line, absl::StrCat("bad YAML: ", absl::NullSafeStringView(parser_.problem)));
  }

  // The node that starts with the current event.
  absl::StatusOr<const YamlNode*> Read(int depth, bool is_key) {
    if (event_.type == YAML_ALIAS_EVENT) return ReadAlias();
    if (depth > kMaxDepth) return AtLine(line(), "it is nested too deeply");
    const size_t size_before = nodes_.size() + aliased_;
    YamlNode& node = nodes_.emplace_back();
    node.line = line();
    const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
    const bool is_list = event_.type == YAML_SEQUENCE_START_EVENT;
    const yaml_char_t* const named = is_scalar ? event_.data.scalar.anchor
                                     : is_list ? event_.data.sequence_start.anchor
                                               : event_.data.mapping_start.anchor;
    const std::string anchor(named == nullptr ? "" : View(named));
    if (is_scalar) {
      ReadScalar(is_key, node);
    } else {
      RETURN_IF_ERROR(is_list ? ReadList(depth, node) : ReadMap(depth, node));
    }
    if (!anchor.empty()) anchors_[anchor] = {&node, nodes_.size() + aliased_ - size_before};
    return &node;
  }

  absl::StatusOr<const YamlNode*> ReadAlias() {
    const std::string_view name = View(event_.data.alias.anchor);
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      return AtLine(line(), absl::StrCat("no anchor ", Quoted(name), " ends before this alias"));
    }
    aliased_ += anchor->second.size;
    if (aliased_ > kMaxAliasedNodes) return AtLine(line(), "its aliases stand for too much");
    return anchor->second.node;
  }

  void ReadScalar(bool is_key, YamlNode& node) const {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const bool spells_null =
        text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL";
    if (spells_null && !is_key && scalar.style == YAML_PLAIN_SCALAR_STYLE) return;
    node.kind = YamlNode::kScalar;
    node.text = text;
  }

  absl::Status ReadList(int depth, YamlNode& list) {
    list.kind = YamlNode::kList;
    for (;;) {
      RETURN_IF_ERROR(Next());
      if (event_.type == YAML_SEQUENCE_END_EVENT) return absl::OkStatus();
      ASSIGN_OR_RETURN(list.items.emplace_back(), Read(depth + 1, /*is_key=*/false));
    }
  }

  absl::Status ReadMap(int depth, YamlNode& map) {
    map.kind = YamlNode::kMap;
    for (;;) {
      RETURN_IF_ERROR(Next());
      if (event_.type == YAML_MAPPING_END_EVENT) break;
      ASSIGN_OR_RETURN(const YamlNode* key, Read(depth + 1, /*is_key=*/true));
      RETURN_IF_ERROR(Next());
      ASSIGN_OR_RETURN(const YamlNode* value, Read(depth + 1, /*is_key=*/false));
      map.entries.push_back({*key, *value});
    }
    return std::ranges::any_of(map.entries, IsMerge) ? Merge(map) : absl::OkStatus();
  }

  const std::string_view text_;
  std::deque<YamlNode>& nodes_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  absl::flat_hash_map<std::string, Anchor> anchors_;
  size_t aliased_ = 0;
};

}  // namespace

const YamlNode* YamlNode::Find(std::string_view key) const {
  const auto found =
      std::ranges::find_if(entries, [&](const Entry& entry) { return entry.key.text == key; });
  return found == entries.end() ? nullptr : &found->value;
}

absl::StatusOr<YamlFile> YamlFile::Parse(std::string_view text) {
  // libyaml would refuse the file for a comment in Latin-1. This puts U+FFFD in its place.
  if (!utf8_range::IsStructurallyValid(text)) {
    return Parse(boost::nowide::utf::convert_string<char>(text.data(), text.data() + text.size()));
  }
  YamlFile file;
  RETURN_IF_ERROR(Loader(text, file.nodes_).ReadDocuments(file.documents_));
  return file;
}

}  // namespace hipvet
