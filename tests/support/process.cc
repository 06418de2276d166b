#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "tests/support/eventually.h"

namespace hipvet::test {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

std::vector<std::string> WithInherited(std::vector<std::string> environment) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    const auto sets_it = [&](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(environment, sets_it)) environment.emplace_back(*entry);
  }
  return environment;
}

}  // namespace

Process::Process(const Command& command) {
  std::ofstream(files_ / "in") << command.input;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  constexpr int kCapture = O_WRONLY | O_CREAT | O_APPEND;
  posix_spawn_file_actions_addopen(&actions, 0, (files_ / "in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (files_ / "out").c_str(), kCapture, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, (files_ / "err").c_str(), kCapture, 0600);
  const std::vector<std::string> environment = WithInherited(command.environment);
  const int error = posix_spawnp(&pid_, command.arguments[0].c_str(), &actions, nullptr,
                                 Pointers(command.arguments).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  CHECK_EQ(error, 0) << command.arguments[0] << ": " << std::strerror(error);
}

Process::~Process() {
  if (!running()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::running() {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_code_;
}

void Process::Signal(int signal) {
  if (running()) kill(pid_, signal);
}

int Process::Wait() {
  while (!Eventually([&] { return !running(); })) Signal(SIGKILL);
  return *exit_code_;
}

bool Process::WaitForOutput(std::string_view text) {
  const auto seen = [&] { return absl::StrContains(out() + err(), text); };
  return Eventually([&] { return seen() || !running(); }) && seen();
}

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "exit code " << finished.exit_code << "\n" << finished.out << finished.err;
}

Finished RunToEnd(const Command& command) {
  Process process(command);
  const int exit_code = process.Wait();
  return {exit_code, process.out(), process.err()};
}

}  // namespace hipvet::test
