#include "tests/fleet/fleet.h"

#include <arpa/inet.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/report/message_json.h"
#include "tests/support/eventually.h"

namespace hipvet::test {
namespace {

// Long deadlines, unless the test has its own: the machine may be overloaded.
Words Simulated(const Words& flags) {
  const bool scaled = std::ranges::count(flags, "--deadline-scale") > 0;
  return Words{"--runtime", "simulated", "--simulated-gpus", "1"} + flags +
         (scaled ? Words{} : Words{"--deadline-scale", "20"});
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Answer::Hosts(v1::Verdict verdict) const {
  Words names;
  for (const v1::HostSummary& host : report.hosts()) {
    if (host.verdict() == verdict) names.push_back(host.name());
  }
  return absl::StrJoin(names, " ");
}

std::string Answer::With(std::string_view kind) const {
  std::set<std::string> names;
  for (const v1::FindingGroup& group : report.findings()) {
    if (group.finding().kind() == kind) names.insert(group.hosts().begin(), group.hosts().end());
  }
  return absl::StrJoin(names, " ");
}

FleetTest::~FleetTest() {
  for (const auto& daemon : daemons_) daemon->process().Signal(SIGTERM);  // All at once.
}

Daemon& FleetTest::Add(const std::string& name, const Words& flags, const std::string& tls_dir) {
  daemons_.push_back(std::make_unique<Daemon>(DaemonOptions{
      .tls_dir = tls_dir.empty() ? pki_.Host() : tls_dir, .flags = Simulated(flags)}));
  AddAddress(name, daemons_.back()->address());
  return *daemons_.back();
}

void FleetTest::Restart(Daemon& daemon, const Words& flags) {
  daemon.Stop(SIGTERM);
  daemon.options().flags = Simulated(flags);
  daemon.Start();
}

void FleetTest::AddAddress(const std::string& name, const std::string& address) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(address, ':');
  absl::StrAppend(&inventory_, name, " ansible_host=", parts.first, " hipvet_port=", parts.second,
                  "\n");
}

void FleetTest::AddSocket(const std::string& name, bool listening) {
  const int socket = sockets_.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  PCHECK(bind(socket, reinterpret_cast<sockaddr*>(&address), size) == 0);
  PCHECK(getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  PCHECK(!listening || listen(socket, 16) == 0);
  AddAddress(name, absl::StrCat("127.0.0.1:", ntohs(address.sin_port)));
}

Words FleetTest::Inventory() const {
  return {"--inventory", files_.Write("inventory.ini", "[gpu]\n" + inventory_)};
}

Command FleetTest::Hipvet(const Words& arguments) const {
  return {.arguments = Words{"install/bin/hipvet"} + arguments,
          .environment = environment_ + Words{"HIPVET_STATE_DIR=" + files_ / "state",
                                              "HIPVET_TLS_DIR=" + pki_.Operator()}};
}

Words FleetTest::RunOf(const Words& arguments) const {
  const bool timed = std::ranges::count(arguments, "--connect-timeout") > 0;
  return Words{"run", "--allow-simulated"} + Inventory() + arguments +
         (timed ? Words{} : Words{"--connect-timeout", "60s"});
}

Answer FleetTest::Ask(const Words& arguments) {
  const std::string name = absl::StrCat("report", ++reports_, ".json");
  return Read(Call(arguments + Words{"--json", files_ / name}), name);
}

Answer FleetTest::Read(Finished finished, const std::string& name) const {
  Answer answer{std::move(finished)};
  const std::string json = files_.Read(name);
  if (!json.empty()) CHECK_OK(MergeJson(json, answer.report));
  return answer;
}

std::vector<v1::StreamLine> FleetTest::Events(const std::string& name) const {
  Words lines = absl::StrSplit(files_.Read(name), '\n');
  lines.pop_back();  // Empty, or still being written.
  std::vector<v1::StreamLine> events;
  for (const std::string& line : lines) CHECK_OK(MergeJson(line, events.emplace_back())) << line;
  return events;
}

bool FleetTest::WaitUntilStarted(const std::string& name, int hosts) const {
  return Eventually([&] {
    return std::ranges::count_if(Events(name), &v1::StreamLine::has_host_started) >= hosts;
  });
}

}  // namespace hipvet::test
