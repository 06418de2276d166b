#include "tests/support/daemon.h"

#include <csignal>

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace hipvet::test {

Daemon::Daemon(DaemonOptions options)
    : options_(std::move(options)),
      address_(options_.tls_dir.empty() ? "unix:" + folder_ / "socket" : options_.host + ":0") {
  Start();
}

Daemon::~Daemon() { Stop(SIGTERM); }

int Daemon::Stop(int signal) {
  process_->Signal(signal);
  process_->Signal(SIGCONT);
  const int exit_code = process_->Wait();
  CHECK(!absl::StrContains(process_->err(), "Sanitizer")) << process_->err();
  return exit_code;
}

void Daemon::Start() {
  std::vector<std::string> arguments = {options_.program, "--listen", address_, "--state-dir",
                                        state_dir()};
  if (!options_.tls_dir.empty()) arguments.insert(arguments.end(), {"--tls-dir", options_.tls_dir});
  arguments.insert(arguments.end(), options_.flags.begin(), options_.flags.end());
  process_.emplace(Command{.arguments = arguments, .environment = options_.environment});

  constexpr std::string_view kReady = R"("event":"ready","address":")";
  CHECK(process_->WaitForOutput(kReady)) << process_->err();
  const std::string log = process_->err();
  const size_t start = log.find(kReady) + kReady.size();
  address_ = log.substr(start, log.find('"', start) - start);
}

}  // namespace hipvet::test
