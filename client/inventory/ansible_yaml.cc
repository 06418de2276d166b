#include <yaml-cpp/yaml.h>

#include "absl/strings/str_cat.h"
#include "client/inventory/formats.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

int LineOf(const YAML::Node& node) { return node.Mark().line + 1; }

// Walks a file's groups. Aliases can make a small file endless, so the walk has limits.
class GroupReader {
 public:
  explicit GroupReader(Listing& listing) : listing_(listing) {}

  absl::Status ReadGroup(const YAML::Node& name, const YAML::Node& body, int depth) {
    RETURN_IF_ERROR(Step(name, depth));
    Listing::Group& group = listing_.group(name.Scalar());
    RETURN_IF_ERROR(ExpectMap(name, body));
    for (const auto& section : body) {
      const std::string& kind = section.first.Scalar();
      if (kind != "hosts" && kind != "children" && kind != "vars") {
        return AtLine(LineOf(section.first),
                      absl::StrCat("a group has hosts, children and vars, but no ", Quoted(kind)));
      }
      if (kind == "hosts" && section.second.IsScalar()) {
        RETURN_IF_ERROR(listing_.AddAnsibleHosts(section.second.Scalar(), name.Scalar(), {},
                                                 LineOf(section.second)));
        continue;
      }
      RETURN_IF_ERROR(ExpectMap(section.first, section.second));
      if (kind == "vars") {
        RETURN_IF_ERROR(ReadVariables(section.second, depth, group.variables));
        continue;
      }
      for (const auto& member : section.second) {
        if (kind == "hosts") {
          RETURN_IF_ERROR(ReadHost(member.first, member.second, name.Scalar()));
        } else {
          group.children.push_back(member.first.Scalar());
          RETURN_IF_ERROR(ReadGroup(member.first, member.second, depth + 1));
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int kMaxDepth = 100;
  static constexpr int kMaxSteps = 5'000'000;

  static absl::Status ExpectMap(const YAML::Node& key, const YAML::Node& value) {
    if (key.IsScalar() && (value.IsMap() || value.IsNull())) return absl::OkStatus();
    return AtLine(LineOf(key),
                  absl::StrCat("expected lines like 'name:' under ", Quoted(key.Scalar())));
  }

  absl::Status Step(const YAML::Node& node, int depth) {
    if (depth <= kMaxDepth && ++steps_ <= kMaxSteps) return absl::OkStatus();
    return AtLine(LineOf(node), "groups or aliases are nested too deeply");
  }

  absl::Status ReadHost(const YAML::Node& name, const YAML::Node& body, std::string_view group) {
    RETURN_IF_ERROR(ExpectMap(name, body));
    HostVariables variables;
    RETURN_IF_ERROR(ReadVariables(body, 0, variables));
    return listing_.AddAnsibleHosts(name.Scalar(), group, variables, LineOf(name));
  }

  absl::Status ReadVariables(const YAML::Node& node, int depth, HostVariables& variables) {
    RETURN_IF_ERROR(Step(node, depth));
    HostVariables own;
    for (const auto& entry : node) {
      if (node.IsSequence()) {
        // Of several merged maps, the first wins.
        HostVariables later;
        RETURN_IF_ERROR(ReadVariables(entry, depth + 1, later));
        later.Update(own);
        own = later;
      } else if (entry.first.Scalar() == "<<") {
        RETURN_IF_ERROR(ReadVariables(entry.second, depth + 1, variables));
      } else {
        own.Set(entry.first.Scalar(), entry.second.Scalar());
      }
    }
    variables.Update(own);
    return absl::OkStatus();
  }

  Listing& listing_;
  int steps_ = 0;
};

}  // namespace

absl::Status ReadAnsibleYaml(const std::string& text, Listing& listing) try {
  const YAML::Node root = YAML::Load(text);
  if (root.IsNull()) return absl::OkStatus();
  if (!root.IsMap()) return AtLine(LineOf(root), "expected Ansible groups, such as 'all:'");
  if (root["apiVersion"]) {
    return absl::InvalidArgumentError("for Kubernetes nodes, use kubectl get nodes -o json");
  }
  if (root["plugin"]) {
    return absl::InvalidArgumentError("for an inventory plugin, use ansible-inventory --list");
  }
  GroupReader reader(listing);
  for (const auto& group : root) RETURN_IF_ERROR(reader.ReadGroup(group.first, group.second, 0));
  return absl::OkStatus();
} catch (const YAML::Exception& error) {
  return BadYaml(text, error.mark.line + 1, error.msg);
}

}  // namespace hipvet
