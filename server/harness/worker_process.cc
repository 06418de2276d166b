#include "server/harness/worker_process.h"

#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"

namespace hipvet {
namespace {

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : variables) entries.push_back(absl::StrCat(name, "=", value));
  return entries;
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Spawn(
    const std::filesystem::path& program, const std::map<std::string, std::string>& variables) {
  std::vector<std::string> environment = EnvironmentWith(variables);
  std::vector<char*> entries;
  entries.reserve(environment.size() + 1);
  for (std::string& entry : environment) entries.push_back(entry.data());
  entries.push_back(nullptr);
  char name[] = "hipvet-worker";
  char* arguments[] = {name, nullptr};

  // The first is the lower, so the child's end is never descriptor 3 already.
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a socket for a child process");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], Channel::kWorkerDescriptor);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments, entries.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  auto process = absl::WrapUnique(new WorkerProcess(error == 0 ? pid : 0, ends[0]));
  if (error != 0) return absl::ErrnoToStatus(error, "cannot start a child process");
  return process;
}

WorkerProcess::~WorkerProcess() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  Finish();
}

int WorkerProcess::Finish() {
  channel_.StopSending();
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

}  // namespace hipvet
