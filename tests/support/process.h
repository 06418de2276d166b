#ifndef HIPVET_TESTS_SUPPORT_PROCESS_H_
#define HIPVET_TESTS_SUPPORT_PROCESS_H_

#include <sys/types.h>

#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/temp_dir.h"

namespace hipvet::test {

struct Command {
  std::vector<std::string> arguments;    // The first is the program, by path or on PATH.
  std::vector<std::string> environment;  // `NAME=value`, over the test's own.
  std::string input;
};

// A child process with captured output. It is killed with this object.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void Signal(int signal);

  // The exit code, or 128 plus the signal. A process that outlasts kPatience is killed.
  int Wait();

  // What it has written so far.
  std::string out() const { return files_.Read("out"); }
  std::string err() const { return files_.Read("err"); }

  // Whether `text` appeared on either stream before the process ended or kPatience ran out.
  [[nodiscard]] bool WaitForOutput(std::string_view text);

 private:
  TempDir files_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

struct Finished {
  int exit_code;
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Finished& finished);

Finished RunToEnd(const Command& command);

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_SUPPORT_PROCESS_H_
