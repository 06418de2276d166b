#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>
#include <boost/json/value.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/inventory/formats.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

namespace json = boost::json;

// What is absent, or of another type, reads as empty.
const json::value& At(const json::value& parent, std::string_view key) {
  static const json::value absent;
  const json::value* child = parent.is_object() ? parent.get_object().if_contains(key) : nullptr;
  return child == nullptr ? absent : *child;
}

const json::object& Members(const json::value& value) {
  static const json::object none;
  return value.is_object() ? value.get_object() : none;
}

const json::array& Elements(const json::value& value) {
  static const json::array none;
  return value.is_array() ? value.get_array() : none;
}

std::string Text(const json::value& value) {
  if (value.is_int64()) return absl::StrCat(value.get_int64());
  if (value.is_string()) return std::string(value.get_string());
  // Ansible marks the strings that came from a plugin.
  return value.is_object() ? Text(At(value, "__ansible_unsafe")) : "";
}

// Each label is two groups: `key` and `key=value`.
absl::Status ReadNode(const json::value& node, bool with_labels, Listing& listing) {
  const std::string kind = Text(At(node, "kind"));
  if (!kind.empty() && kind != "Node") {
    return absl::InvalidArgumentError(absl::StrCat("expected nodes, but found a ", Quoted(kind)));
  }
  HostVariables variables;
  for (const json::value& address : Elements(At(At(node, "status"), "addresses"))) {
    if (variables.address.empty() && Text(At(address, "type")) == "InternalIP") {
      variables.address = Text(At(address, "address"));
    }
  }
  const json::value& metadata = At(node, "metadata");
  ASSIGN_OR_RETURN(const size_t host, listing.AddHost(Text(At(metadata, "name")), variables, 0));
  if (!with_labels) return absl::OkStatus();
  for (const auto& label : Members(At(metadata, "labels"))) {
    const std::string key(label.key());
    listing.group(key).hosts.push_back(host);
    listing.group(absl::StrCat(key, "=", Text(label.value()))).hosts.push_back(host);
  }
  return absl::OkStatus();
}

HostVariables Variables(const json::value& object) {
  HostVariables variables;
  for (const auto& entry : Members(object)) variables.Set(entry.key(), Text(entry.value()));
  return variables;
}

absl::Status ReadAnsibleList(const json::value& root, Listing& listing) {
  const json::value& host_variables = At(At(root, "_meta"), "hostvars");
  for (const auto& entry : Members(root)) {
    if (entry.key() == "_meta") continue;
    Listing::Group& group = listing.group(entry.key());
    const json::value& body = entry.value();
    group.variables = Variables(At(body, "vars"));
    for (const json::value& child : Elements(At(body, "children"))) {
      group.children.push_back(Text(child));
    }
    for (const json::value& host : Elements(body.is_array() ? body : At(body, "hosts"))) {
      const std::string name = Text(host);
      RETURN_IF_ERROR(listing.AddAnsibleHosts(name, group, Variables(At(host_variables, name)), 0));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadJsonInventory(const std::string& text, bool with_labels, Listing& listing) {
  json::monotonic_resource memory;
  json::parser parser({}, {.max_depth = 200, .allow_invalid_utf8 = true});
  parser.reset(&memory);
  boost::system::error_code error;
  const size_t read = parser.write(text, error);
  if (error) {
    return AtLine(1 + std::count(text.begin(), text.begin() + read, '\n'),
                  absl::StrCat("bad JSON: ", error.message()));
  }
  const json::value root = parser.release();
  if (At(root, "items").is_array()) {
    for (const json::value& node : Elements(At(root, "items"))) {
      RETURN_IF_ERROR(ReadNode(node, with_labels, listing));
    }
    return absl::OkStatus();
  }
  if (At(root, "kind").is_string()) return ReadNode(root, with_labels, listing);
  // Otherwise it can only be a YAML inventory that is written as JSON.
  return At(root, "_meta").is_object() ? ReadAnsibleList(root, listing)
                                       : ReadAnsibleYaml(text, listing);
}

}  // namespace hipvet
