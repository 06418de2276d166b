#include "absl/strings/str_cat.h"
#include "client/inventory/formats.h"
#include "client/yaml/document.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

absl::Status ExpectMap(const YamlNode& key, const YamlNode& value) {
  const bool is_map = value.kind == YamlNode::kMap || value.kind == YamlNode::kNull;
  if (key.kind == YamlNode::kScalar && is_map) return absl::OkStatus();
  return AtLine(key.line, absl::StrCat("expected lines like 'name:' under ", Quoted(key.text)));
}

HostVariables Variables(const YamlNode& map) {
  HostVariables variables;
  for (const auto& [key, value] : map.entries) variables.Set(key.text, value.text);
  return variables;
}

absl::Status ReadGroup(const YamlNode& name, const YamlNode& body, Listing& listing) {
  RETURN_IF_ERROR(ExpectMap(name, body));
  Listing::Group& group = listing.group(name.text);
  for (const auto& [section, content] : body.entries) {
    if (section.text == "hosts" && content.kind == YamlNode::kScalar) {
      RETURN_IF_ERROR(listing.AddAnsibleHosts(content.text, group, {}, content.line));
      continue;
    }
    if (section.text != "hosts" && section.text != "children" && section.text != "vars") {
      return AtLine(section.line,
                    "a group has hosts, children and vars, but no " + Quoted(section.text));
    }
    RETURN_IF_ERROR(ExpectMap(section, content));
    if (section.text == "vars") {
      group.variables.Update(Variables(content));
    } else if (section.text == "hosts") {
      for (const auto& [host, variables] : content.entries) {
        RETURN_IF_ERROR(ExpectMap(host, variables));
        RETURN_IF_ERROR(listing.AddAnsibleHosts(host.text, group, Variables(variables), host.line));
      }
    } else {
      for (const auto& [child, child_body] : content.entries) {
        group.children.push_back(child.text);
        RETURN_IF_ERROR(ReadGroup(child, child_body, listing));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadAnsibleYaml(const std::string& text, Listing& listing) {
  ASSIGN_OR_RETURN(const YamlFile file, YamlFile::Parse(text));
  for (const YamlNode* root : file.documents()) {
    if (root->kind == YamlNode::kNull) continue;
    if (root->kind != YamlNode::kMap) {
      return AtLine(root->line, "expected Ansible groups, such as 'all:'");
    }
    if (root->Find("apiVersion") != nullptr) {
      return absl::InvalidArgumentError("for Kubernetes nodes, use kubectl get nodes -o json");
    }
    if (root->Find("plugin") != nullptr) {
      return absl::InvalidArgumentError("for an inventory plugin, use ansible-inventory --list");
    }
    for (const auto& [name, body] : root->entries) RETURN_IF_ERROR(ReadGroup(name, body, listing));
  }
  return absl::OkStatus();
}

}  // namespace hipvet
