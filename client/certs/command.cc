#include "client/certs/command.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>
#include <set>

#include "client/certs/pki.h"
#include "client/inventory/inventory.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

struct Options {
  std::string folder;
  InventoryRequest hosts;
  std::vector<std::string> clients;
  std::string role = "operator";
  std::vector<std::string> extra_names;
  int days = 365;

  absl::Duration lifetime() const { return absl::Hours(24) * days; }
};

absl::StatusOr<std::vector<Subject>> NamedSubjects(const Options& options) {
  std::vector<Subject> subjects;
  if (!options.hosts.expressions.empty() || !options.hosts.files.empty()) {
    ASSIGN_OR_RETURN(const std::vector<InventoryHost> hosts, LoadInventory(options.hosts));
    std::set<std::string_view> seen;
    for (const InventoryHost& host : hosts) {
      if (host.is_unix_socket()) {
        return absl::InvalidArgumentError("a Unix socket needs no certificate");
      }
      if (seen.insert(host.host).second) {
        subjects.push_back({Role::kHost, host.host, options.extra_names});
      }
    }
  } else if (!options.extra_names.empty()) {
    return absl::InvalidArgumentError("--extra-name needs --hosts or --inventory");
  }
  for (const std::string& name : options.clients) {
    subjects.push_back({options.role == "viewer" ? Role::kViewer : Role::kOperator, name});
  }
  return subjects;
}

absl::Status Init(const Options& options) {
  ASSIGN_OR_RETURN(const Pki pki, Pki::Create(options.folder));
  const Subject first{Role::kOperator, "operator"};
  RETURN_IF_ERROR(pki.Issue(first, options.lifetime()).status());
  std::cout << "issued " << pki.FolderOf(first).native() << "\n";
  return absl::OkStatus();
}

absl::Status Issue(const Options& options) {
  ASSIGN_OR_RETURN(const Pki pki, Pki::Open(options.folder));
  ASSIGN_OR_RETURN(const std::vector<Subject> subjects, NamedSubjects(options));
  if (subjects.empty()) return absl::InvalidArgumentError("give --hosts, --inventory or --client");
  for (const Subject& subject : subjects) {
    ASSIGN_OR_RETURN(const bool issued, pki.Issue(subject, options.lifetime()));
    std::cout << (issued ? "issued " : "kept ") << pki.FolderOf(subject).native() << "\n";
  }
  return absl::OkStatus();
}

absl::Status Renew(const Options& options) {
  ASSIGN_OR_RETURN(const Pki pki, Pki::Open(options.folder));
  ASSIGN_OR_RETURN(const std::vector<Subject> subjects, NamedSubjects(options));
  const std::vector<std::filesystem::path> issued = pki.Issued();
  std::vector<std::filesystem::path> named;
  for (const Subject& subject : subjects) {
    named.push_back(pki.FolderOf(subject));
    if (!std::ranges::binary_search(issued, named.back())) {
      return absl::NotFoundError(named.back().native() + " has not been issued");
    }
  }
  for (const std::filesystem::path& tls_dir : named.empty() ? issued : named) {
    RETURN_IF_ERROR(pki.Renew(tls_dir, options.lifetime(), options.extra_names));
    std::cout << "renewed " << tls_dir.native() << "\n";
  }
  return absl::OkStatus();
}

absl::Status AddCa(const Options& options) {
  ASSIGN_OR_RETURN(Pki pki, Pki::Open(options.folder));
  RETURN_IF_ERROR(pki.AddAuthority());
  std::cout << "Added a CA. Deploy every ca.crt, and then run `hipvet certs renew`.\n";
  return absl::OkStatus();
}

absl::Status RetireCa(const Options& options) {
  ASSIGN_OR_RETURN(Pki pki, Pki::Open(options.folder));
  RETURN_IF_ERROR(pki.RetireOldAuthorities());
  std::cout << "Only the newest CA is trusted now. Deploy every ca.crt.\n";
  return absl::OkStatus();
}

}  // namespace

void AddCertsCommand(CLI::App& app, int& exit_code) {
  CLI::App* certs = app.add_subcommand("certs", "Make and renew certificates for mutual TLS");
  certs->require_subcommand(1);
  const auto options = std::make_shared<Options>();

  const auto add = [&](const char* name, const char* help, absl::Status (*run)(const Options&)) {
    CLI::App* command = certs->add_subcommand(name, help);
    command->add_option("--dir", options->folder, "The folder of the CA and its certificates")
        ->type_name("PKI")
        ->required();
    return command->callback([options, run, &exit_code] {
      const absl::Status status = run(*options);
      if (!status.ok()) std::cerr << "hipvet: " << status.message() << "\n";
      exit_code = status.ok() ? 0 : 2;
    });
  };
  CLI::App* init = add("init", "Make a CA, and PKI/operator/", Init);
  CLI::App* issue = add("issue", "Make PKI/hosts/NAME/ and PKI/clients/NAME/", Issue);
  CLI::App* renew = add("renew", "Replace the named keys and certificates, or all", Renew);
  add("add-ca", "Make a new CA, trusted beside the old one", AddCa);
  add("retire-ca", "Stop trusting every CA but the newest", RetireCa);

  for (CLI::App* command : {issue, renew}) {
    command->add_option("--hosts", options->hosts.expressions, "Hosts, such as gpu[01-16]")
        ->type_name("EXPR");
    command->add_option("--inventory", options->hosts.files, "A file of hosts")->type_name("FILE");
    command
        ->add_option("--extra-name", options->extra_names, "Another name or address of each host")
        ->type_name("NAME");
    command->add_option("--client", options->clients, "A person or pipeline")->type_name("NAME");
  }
  issue->add_option("--role", options->role, "A viewer cannot start or cancel jobs")
      ->check(CLI::IsMember({"operator", "viewer"}))
      ->needs("--client")
      ->capture_default_str();
  for (CLI::App* command : {init, issue, renew}) {
    command->add_option("--days", options->days, "How long certificates last")
        ->check(CLI::Range(1, 3650))
        ->capture_default_str();
  }
}

}  // namespace hipvet
