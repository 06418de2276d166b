#ifndef HIPVET_TESTS_SUPPORT_DAEMON_H_
#define HIPVET_TESTS_SUPPORT_DAEMON_H_

#include <optional>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace hipvet::test {

struct DaemonOptions {
  std::string tls_dir;  // Empty for a Unix socket.
  std::vector<std::string> flags = {"--runtime", "simulated"};
  std::string host = "127.0.0.1";
  std::string program = "install/bin/hipvetd";
  std::vector<std::string> environment;
};

// A hipvetd that is ready, with its own state, on a free loopback port or a Unix socket.
class Daemon {
 public:
  explicit Daemon(DaemonOptions options);
  // Shuts it down. A sanitizer's report in its log then ends the test.
  ~Daemon();

  // `127.0.0.1:PORT` or `unix:PATH`.
  const std::string& address() const { return address_; }
  std::string state_dir() const { return folder_ / "state"; }
  // Its log is process().err().
  Process& process() { return *process_; }

  // Sends the signal, and returns the exit code.
  int Stop(int signal);
  // Starts it again after Stop, with the same address and state and the current options().
  void Start();
  DaemonOptions& options() { return options_; }

 private:
  DaemonOptions options_;
  TempDir folder_;
  std::string address_;
  std::optional<Process> process_;
};

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_SUPPORT_DAEMON_H_
