#include <malloc.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/files/files.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "server/daemon/api/metrics.h"
#include "server/daemon/api/server.h"
#include "server/daemon/flags.h"
#include "server/daemon/idle_memory.h"
#include "server/daemon/log.h"
#include "server/daemon/process/file_lock.h"

namespace hipvet::daemon {
namespace {

// A driver takes seconds to free a large GPU, so only a much longer wait means that it is wedged.
constexpr absl::Duration kKillGrace = absl::Seconds(30);

// The protocol of sd_notify(3).
class ServiceManager {
 public:
  ServiceManager() {
    if (const char* socket = std::getenv("NOTIFY_SOCKET")) socket_ = socket;
    unsetenv("NOTIFY_SOCKET");  // It is not for the workers.
  }

  void Notify(std::string_view state) const {
    if (socket_.empty()) return;
    sockaddr_un address{.sun_family = AF_UNIX};
    const size_t length = socket_.copy(address.sun_path, sizeof address.sun_path);
    if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
    const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + length);
  }

 private:
  std::string socket_;
};

// Returns the signals that end the daemon, blocked in every thread from now on.
sigset_t SetUpSignals() {
  for (const int ignored : {SIGPIPE, SIGXFSZ, SIGHUP}) std::signal(ignored, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // A parent that ignored it would cost us our workers' statuses.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

absl::StatusOr<std::unique_ptr<HostCredentials>> LoadCredentials(const Settings& settings) {
  if (settings.tcp_address.empty()) return nullptr;
  ASSIGN_OR_RETURN(std::unique_ptr<HostCredentials> credentials,
                   HostCredentials::Load(settings.tls_dir, [](const absl::Status& status) {
                     if (status.ok()) return Log(Level::kInfo, "certificate_reloaded");
                     Log(Level::kError, "certificate_kept", {{"message", status.message()}});
                   }));
  if (credentials->Expiry() < absl::Now()) Log(Level::kError, "certificate_expired");
  return credentials;
}

int AwaitSignal(const sigset_t& signals, Jobs& jobs) {
  constexpr timespec kIdleCheck{.tv_sec = 3};
  for (IdleMemory memory;;) {
    if (const int signal = sigtimedwait(&signals, nullptr, &kIdleCheck); signal > 0) return signal;
    if (jobs.load().running == 0) memory.Release();
  }
}

absl::Status Serve(const Settings& settings) {
  const ServiceManager manager;
  const sigset_t stop_signals = SetUpSignals();
  ASSIGN_OR_RETURN(const std::unique_ptr<HostCredentials> credentials, LoadCredentials(settings));
  RETURN_IF_ERROR(CreateFolder(settings.state_dir));
  ASSIGN_OR_RETURN(const std::shared_ptr<FileLock> state_lock,
                   FileLock::TryToTake(settings.state_dir / "daemon.lock"));
  if (!state_lock) {
    return absl::UnavailableError("another hipvetd is using " + settings.state_dir.native());
  }
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Journal> journal,
      Journal::Open(settings.state_dir, {settings.history_age, settings.history_bytes}));

  Quarantine quarantine(settings.state_dir / "quarantine", settings.Scaled(kKillGrace));
  const Machine machine{settings, quarantine};
  Jobs jobs(machine, *journal);
  RETURN_IF_ERROR(jobs.Recover());
  Describer describer(machine);
  const Backend backend{settings, *journal, jobs, describer, credentials.get()};

  std::unique_ptr<Metrics> metrics;
  if (!settings.metrics_address.empty()) {
    ASSIGN_OR_RETURN(metrics, Metrics::Start(backend, quarantine));
    jobs.OnEnd([&](const v1::Job& job) { metrics->Count(job); });
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(backend));

  const std::string addresses = absl::StrJoin(server->addresses(), " ");
  Log(Level::kInfo, "ready",
      {{"address", server->addresses()[0]},
       {"version", kVersion},
       {"metrics_port", metrics ? metrics->port() : 0}});
  manager.Notify("READY=1\nSTATUS=Listening on " + addresses);

  Log(Level::kInfo, "stopping", {{"signal", AwaitSignal(stop_signals, jobs)}});
  manager.Notify("STOPPING=1");
  describer.Shutdown();
  jobs.Shutdown();
  quarantine.Save();
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  const std::variant<Settings, int> parsed = ParseFlags(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  mallopt(M_ARENA_MAX, 1);  // Each thread's own arena would keep its peak.
  CaptureLibraryLogs();
  const absl::Status status = Serve(std::get<Settings>(parsed));
  if (status.ok()) return 0;
  Log(Level::kError, "cannot_start", {{"message", status.message()}});
  return 2;
}

}  // namespace
}  // namespace hipvet::daemon

int main(int argc, char** argv) { return hipvet::daemon::Main(argc, argv); }
