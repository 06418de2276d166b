#include <algorithm>
#include <iostream>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/setup.h"
#include "client/cli/text.h"
#include "client/fleet/local_daemon.h"
#include "client/fleet/survey.h"
#include "client/fleet/trouble.h"
#include "client/inventory/fold.h"
#include "client/report/message_json.h"
#include "client/report/phrases.h"
#include "client/report/safe_text.h"
#include "common/credentials/certificate.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

constexpr absl::Duration kExpiryNotice = absl::Hours(24 * 30);

using Row = std::vector<std::string>;

std::optional<std::string> ExpiryWarning(absl::Time expiry) {
  if (expiry > absl::Now() + kExpiryNotice) return std::nullopt;
  return absl::FormatTime("expires on %Y-%m-%d: run `hipvet certs renew`", expiry,
                          absl::UTCTimeZone());
}

std::string Load(const v1::DescribeHostResponse& described) {
  const auto busy = std::ranges::count_if(described.host().gpus(),
                                          [](const v1::Gpu& gpu) { return !gpu.users().empty(); });
  Row parts;
  if (busy > 0) parts.push_back(Counted(busy, "GPU") + " busy");
  if (described.running_jobs() > 0) parts.push_back(Counted(described.running_jobs(), "job"));
  if (described.queued_jobs() > 0)
    parts.push_back(absl::StrCat(described.queued_jobs(), " queued"));
  return parts.empty() ? "idle" : absl::StrJoin(parts, ", ");
}

// What is kept of one host's answer.
struct HostStatus {
  Row cells;  // Empty if it did not answer.
  std::vector<v1::Finding> findings;
  std::string daemon;
  std::string json;
};

HostStatus Digest(const absl::StatusOr<v1::DescribeHostResponse>& described) {
  if (!described.ok()) return {.findings = {Explain(described.status())}};
  const v1::Host& host = described->host();
  HostStatus status{.cells = {DescribeGpus(host), host.driver(), DescribeRuntime(host),
                              host.kernel(), described->daemon_version(), Load(*described)},
                    .findings = {described->findings().begin(), described->findings().end()}};
  if (!described->daemon_id().empty()) status.daemon = described->daemon_id() + host.boot_id();
  if (described->has_certificate_expire_time()) {
    if (const auto warning =
            ExpiryWarning(absl::FromUnixSeconds(described->certificate_expire_time().seconds()))) {
      status.findings.push_back(MakeFinding("certificate_expiring", "its certificate " + *warning,
                                            v1::VERDICT_CONFORMANT));
    }
  }
  return status;
}

std::string ToJson(const InventoryHost& host, const HostStatus& status,
                   const absl::StatusOr<v1::DescribeHostResponse>& described) {
  v1::HostStatus line;
  line.set_name(host.name);
  line.set_address(host.Address());
  line.set_reached(described.ok());
  line.mutable_findings()->Add(status.findings.begin(), status.findings.end());
  if (described.ok()) {
    *line.mutable_host() = described->host();
    line.set_daemon_version(described->daemon_version());
    line.set_running_jobs(described->running_jobs());
    line.set_queued_jobs(described->queued_jobs());
  }
  std::string json;
  AppendJson(line, Defaults::kWrite, json);
  return json;
}

// Gathers the hosts that share a key, in the order in which keys first come.
template <typename Key>
class Groups {
 public:
  void Add(const Key& key, std::string_view host) {
    const auto [entry, added] = index_.try_emplace(key, groups.size());
    if (added) groups.emplace_back(key, std::vector<std::string_view>());
    std::vector<std::string_view>& hosts = groups[entry->second].second;
    if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
  }

  std::vector<std::pair<Key, std::vector<std::string_view>>> groups;

 private:
  absl::flat_hash_map<Key, size_t> index_;
};

int Print(const std::vector<InventoryHost>& hosts, const std::vector<HostStatus>& statuses,
          std::ostream& out) {
  Groups<Row> alike;
  Groups<std::string> remarks;
  absl::flat_hash_map<std::string_view, std::string_view> first_names;
  size_t missed = 0;
  size_t twice = 0;
  bool nonconformant = false;
  for (size_t i = 0; i < hosts.size(); ++i) {
    const HostStatus& status = statuses[i];
    const std::string& name = hosts[i].name;
    const auto [first, added] = first_names.try_emplace(status.daemon, name);
    if (!added && !status.daemon.empty()) {
      remarks.Add(absl::StrCat("another name for ", first->second), name);
      ++twice;
      continue;
    }
    status.cells.empty() ? static_cast<void>(++missed) : alike.Add(status.cells, name);
    for (const v1::Finding& finding : status.findings) {
      remarks.Add(finding.message(), name);
      nonconformant = nonconformant || finding.verdict() == v1::VERDICT_NONCONFORMANT;
    }
  }
  std::vector<Row> rows = {{"HOSTS", "GPUS", "DRIVER", "RUNTIME", "KERNEL", "HIPVET", "LOAD"}};
  for (auto& [cells, names] : alike.groups) {
    cells.insert(cells.begin(), FoldHosts(names));
    rows.push_back(std::move(cells));
  }
  if (rows.size() > 1) out << Table(std::move(rows)) << "\n";
  for (const auto& [message, names] : remarks.groups) {
    out << SafeText(absl::StrCat(FoldHosts(names), ": ", message)) << "\n";
  }
  const size_t distinct = hosts.size() - twice;
  out << Number(distinct - missed) << " of " << Counted(distinct, "host") << " answered.\n";
  return nonconformant ? kExitNonconformant : missed > 0 ? kExitInconclusive : kExitConformant;
}

}  // namespace

absl::StatusOr<int> StatusCommand(const Options& options) {
  RETURN_IF_ERROR(CheckReportPaths(options.reports));
  std::vector<InventoryHost> hosts;
  std::unique_ptr<LocalDaemon> daemon;
  if (options.local) {
    ASSIGN_OR_RETURN(const std::filesystem::path state_dir, StateDir(options));
    ASSIGN_OR_RETURN(daemon, LocalDaemon::Start(state_dir, DaemonFlags(options.daemon)));
    ASSIGN_OR_RETURN(hosts.emplace_back(), daemon->WaitUntilReady());
    hosts[0].name = "localhost";
  } else {
    ASSIGN_OR_RETURN(hosts, NamedHosts(options));
  }
  ASSIGN_OR_RETURN(Network network, MakeNetwork(options, hosts));
  if (options.local) network.connect_timeout = kLocalTimeout;

  const std::string& json_path = options.reports.json;
  std::vector<HostStatus> statuses(hosts.size());
  DescribeHosts(network, hosts, [&](size_t index, const auto& described) {
    statuses[index] = Digest(described);
    if (!json_path.empty()) statuses[index].json = ToJson(hosts[index], statuses[index], described);
  });

  std::ostream& out = options.reports.UsesStandardOutput() ? std::cerr : std::cout;
  const int exit_code = Print(hosts, statuses, out);
  if (network.credentials != nullptr) {
    ASSIGN_OR_RETURN(const absl::Time expiry, CertificateExpiry(options.tls_dir));
    if (const auto warning = ExpiryWarning(expiry))
      out << "Your own certificate " << *warning << "\n";
  }
  if (!json_path.empty()) {
    const auto append = [](std::string* text, const HostStatus& status) { *text += status.json; };
    RETURN_IF_ERROR(
        WriteOutput(json_path, absl::StrCat("{\"format_version\":1,\"hosts\":[\n",
                                            absl::StrJoin(statuses, ",\n", append), "\n]}\n")));
  }
  return exit_code;
}

}  // namespace hipvet
