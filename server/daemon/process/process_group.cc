#include "server/daemon/process/process_group.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "absl/strings/str_cat.h"

namespace hipvet::daemon {
namespace {

// `descriptors` become 1, 2, 3 and 4. Returns an errno.
int SpawnLeader(const std::filesystem::path& program, std::array<int, 4> descriptors, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::vector<Descriptor> copies;  // Numbered above their targets, so that none overwrites another.
  for (const int source : descriptors) {
    copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, 5));
    if (!copies.back().valid()) break;
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), std::ssize(copies));
  }
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // systemd stops a service by sending SIGTERM to all of its processes, which is not a crash.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const std::array<char*, 2> arguments = {const_cast<char*>(program.c_str()), nullptr};
  const int error = copies.back().valid() ? posix_spawn(&pid, program.c_str(), &actions,
                                                        &attributes, arguments.data(), environ)
                                          : EMFILE;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

absl::StatusOr<std::shared_ptr<ProcessGroup>> ProcessGroup::Spawn(
    const std::filesystem::path& program, int output, int socket) {
  const auto failure = [&](int error) {
    return absl::ErrnoToStatus(error, absl::StrCat("cannot start ", program.native()));
  };
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // Orphans come to us, so we can tell when all are gone.
  auto group = std::make_shared<ProcessGroup>();
  std::array<int, 2> ends{};
  if (group->gone_.descriptor() < 0 || pipe2(ends.data(), O_CLOEXEC) != 0) return failure(errno);
  const Descriptor far_end(ends[0]);
  group->lifeline_ = Descriptor(ends[1]);

  const int error = SpawnLeader(program, {output, output, socket, far_end.get()}, group->pid_);
  if (error != 0) return failure(error);

  // When our end of this pipe closes, as it does however the daemon dies, the kernel signals the
  // owner of the other end. PR_SET_PDEATHSIG would reach the program but not its children.
  fcntl(far_end.get(), F_SETOWN, -group->pid_);
  fcntl(far_end.get(), F_SETSIG, SIGKILL);
  fcntl(far_end.get(), F_SETFL, O_ASYNC);

  std::thread(&ProcessGroup::Reap, group).detach();
  return group;
}

void ProcessGroup::Kill() {
  const std::lock_guard lock(mutex_);
  if (killed_at_) return;  // The id may since have become another process's.
  killed_at_ = Clock::now();
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
}

void ProcessGroup::Reap() {
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT));
  const bool by_us = killed_at().has_value();
  Kill();
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  while (TEMP_FAILURE_RETRY(waitpid(-pid_, nullptr, 0)) > 0) {
  }

  Exit exit;
  if (info.si_code == CLD_EXITED) {
    exit.clean = info.si_status == 0;
    exit.description = absl::StrCat("exited with status ", info.si_status);
  } else if (!by_us && oom_watch_.Explains(info.si_status)) {
    exit.out_of_memory = true;
    exit.description = host::OomWatch::kDescription;
  } else {
    exit.description =
        absl::StrCat("was killed by signal ", info.si_status, " (", strsignal(info.si_status), ")");
  }
  const std::lock_guard lock(mutex_);
  kept_.clear();
  exit_ = std::move(exit);
  gone_.Ring();
}

std::optional<Clock::time_point> ProcessGroup::killed_at() const {
  const std::lock_guard lock(mutex_);
  return killed_at_;
}

std::optional<ProcessGroup::Exit> ProcessGroup::exit() const {
  const std::lock_guard lock(mutex_);
  return exit_;
}

void ProcessGroup::KeepUntilGone(std::shared_ptr<const void> resource) {
  const std::lock_guard lock(mutex_);
  if (!exit_) kept_.push_back(std::move(resource));
}

}  // namespace hipvet::daemon
