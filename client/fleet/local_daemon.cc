#include "client/fleet/local_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/files/files.h"
#include "common/installation.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;

constexpr int kStartMilliseconds = 60'000;
constexpr std::string_view kFolderPrefix = "hipvet-local-";

// Short enough for a socket's path, which TMPDIR need not be. Memory is best: the daemon syncs its
// journal a dozen times a job, and this one is thrown away.
fs::path TemporaryFolder() {
  constexpr uintmax_t kAmpleRoom = uintmax_t{1} << 30;
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && chosen[0] == '/' && std::string_view(chosen).size() < 70) return chosen;
  std::error_code error;
  const bool roomy =
      access("/dev/shm", W_OK) == 0 && fs::space("/dev/shm", error).available >= kAmpleRoom;
  return roomy && !error ? "/dev/shm" : "/tmp";
}

Descriptor Lock(const fs::path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return {};
  return lock;
}

// Removes what killed clients left. A folder gets its log only once it is locked.
void Sweep(const fs::path& parent) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, error)) {
    if (!entry.path().filename().native().starts_with(kFolderPrefix)) continue;
    if (fs::exists(entry.path() / "log", error) && Lock(entry.path()).valid()) {
      fs::remove_all(entry.path(), error);
    }
  }
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

// posix_spawn cannot ask for a signal at the parent's death.
pid_t Spawn(std::vector<std::string> arguments, std::vector<std::string> environment, int log,
            int lifeline) {
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child != 0) return child;
  signal(SIGTERM, SIG_DFL);
  setpgid(0, 0);  // Ctrl-C is for the client, which cancels the job first.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(lifeline, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  if (getppid() == parent) execve(argv[0], argv.data(), envp.data());
  _exit(127);
}

}  // namespace

absl::StatusOr<std::unique_ptr<LocalDaemon>> LocalDaemon::Start(
    const fs::path& state_dir, const std::vector<std::string>& flags) {
  const fs::path program = InstalledFile("bin/hipvetd");
  if (access(program.c_str(), X_OK) != 0) return absl::ErrnoToStatus(errno, program.native());
  std::string folder = TemporaryFolder() / absl::StrCat(kFolderPrefix, "XXXXXX");
  if (mkdtemp(folder.data()) == nullptr) return absl::ErrnoToStatus(errno, folder);
  std::unique_ptr<LocalDaemon> daemon(new LocalDaemon);
  daemon->folder_ = folder;
  daemon->lock_ = Lock(folder);

  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string notify_path = folder + "/notify";
  notify_path.copy(address.sun_path, sizeof address.sun_path - 1);
  daemon->notifications_ = Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const Descriptor log(open((folder + "/log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  int ends[2];
  if (bind(daemon->notifications_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) !=
          0 ||
      !log.valid() || pipe2(ends, O_CLOEXEC) != 0) {
    return absl::ErrnoToStatus(errno, folder);
  }
  daemon->lifeline_ = Descriptor(ends[0]);
  const Descriptor daemons_end(ends[1]);

  std::vector<std::string> arguments = {
      program,           "--listen",    absl::StrCat("unix:", folder, "/socket"), "--state-dir",
      folder + "/state", "--cache-dir", fs::absolute(state_dir / "kernels")};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  std::vector<std::string> environment = {"NOTIFY_SOCKET=" + notify_path};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!absl::StartsWith(*variable, "NOTIFY_SOCKET=")) environment.emplace_back(*variable);
  }
  daemon->pid_ = Spawn(std::move(arguments), std::move(environment), log.get(), daemons_end.get());
  if (daemon->pid_ < 0) return absl::ErrnoToStatus(errno, "cannot start hipvetd");
  Sweep(daemon->folder_.parent_path());
  return daemon;
}

absl::StatusOr<InventoryHost> LocalDaemon::WaitUntilReady() {
  for (;;) {
    pollfd watched[] = {{.fd = notifications_.get(), .events = POLLIN}, {.fd = lifeline_.get()}};
    const int ready = poll(watched, 2, kStartMilliseconds);
    if (ready < 0 && errno == EINTR) continue;
    if (ready <= 0 || (watched[0].revents & POLLIN) == 0) break;
    char message[512];
    const ssize_t size = recv(notifications_.get(), message, sizeof message, 0);
    if (size > 0 && absl::StrContains(std::string_view(message, size), "READY=1")) {
      return InventoryHost::Parse(absl::StrCat("unix:", folder_.native(), "/socket"));
    }
  }
  ASSIGN_OR_RETURN(const std::string log, ReadFile(folder_ / "log"));
  return absl::FailedPreconditionError(
      absl::StrCat("the local daemon did not start: ", absl::StripAsciiWhitespace(log)));
}

void LocalDaemon::Stop() const {
  if (pid_ > 0) kill(pid_, SIGTERM);
}

LocalDaemon::~LocalDaemon() {
  Stop();
  while (pid_ > 0 && waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

}  // namespace hipvet
