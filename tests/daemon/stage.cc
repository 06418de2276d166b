#include "tests/daemon/stage.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "common/files/files.h"
#include "tests/support/eventually.h"

namespace hipvet::test {

Stage::Stage() {
  std::filesystem::create_directory(folder_ / "bin");
  std::filesystem::copy_file("tests/daemon/puppet", folder_ / "bin/hipvet-worker");
  std::filesystem::create_hard_link(folder_ / "bin/hipvet-worker", folder_ / "bin/hipvet-probe");
}

DaemonOptions Stage::Options(std::vector<std::string> flags) const {
  std::filesystem::copy_file("install/bin/hipvetd", folder_ / "bin/hipvetd",
                             std::filesystem::copy_options::skip_existing);
  flags.insert(flags.end(), {"--runtime", "simulated"});
  if (std::ranges::count(flags, "--simulated-gpus") == 0) {
    flags.insert(flags.end(), {"--simulated-gpus", "2"});
  }
  return {.flags = std::move(flags), .program = folder_ / "bin/hipvetd"};
}

std::vector<Stage::Step> Stage::Trace(std::string_view prefix) const {
  std::istringstream lines(folder_.Read("trace"));
  std::vector<Step> steps;
  for (Step step; std::getline(lines >> step.pid >> std::ws, step.text);) {
    if (step.text.starts_with(prefix)) steps.push_back(step);
  }
  return steps;
}

pid_t Stage::Await(std::string_view prefix, size_t count) const {
  CHECK(Eventually([&] { return Trace(prefix).size() >= count; })) << folder_.Read("trace");
  return Trace(prefix)[count - 1].pid;
}

Wedge::Wedge(pid_t pid) : pid_(pid) {
  PCHECK(ptrace(PTRACE_SEIZE, pid, nullptr, PTRACE_O_TRACEEXIT) == 0);
}

Wedge::~Wedge() {
  kill(pid_, SIGKILL);
  ptrace(PTRACE_CONT, pid_, nullptr, nullptr);  // If it is our own child, its stop has been taken.
  for (int status = 0; waitpid(pid_, &status, __WALL) == pid_ && WIFSTOPPED(status);) {
    ptrace(PTRACE_CONT, pid_, nullptr, nullptr);
  }
}

v1::JobSpec Spec(const std::vector<std::string>& selectors,
                 const std::vector<std::string>& devices) {
  v1::JobSpec spec;
  spec.mutable_selection()->mutable_selectors()->Add(selectors.begin(), selectors.end());
  spec.mutable_devices()->Add(devices.begin(), devices.end());
  spec.set_allow_simulated(true);
  return spec;
}

std::vector<std::string> Preloading(std::string_view library) {
  const char* sanitizer = std::getenv("ASAN_OPTIONS");
  return {absl::StrCat("LD_PRELOAD=", library),
          absl::StrCat("ASAN_OPTIONS=verify_asan_link_order=0:", sanitizer ? sanitizer : "")};
}

bool IsGone(pid_t pid) {
  const std::string stat = ReadFile(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  return stat.empty() || stat[stat.rfind(')') + 2] == 'Z';
}

int64_t ProcessStatus(pid_t pid, std::string_view field) {
  const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status")).value();
  const std::string label = absl::StrCat("\n", field, ":");
  return std::stoll(status.substr(status.find(label) + label.size()));
}

}  // namespace hipvet::test
