#include "client/cli/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <initializer_list>
#include <thread>

namespace hipvet {

std::atomic<bool>& CatchInterrupts() {
  static constinit std::atomic<bool> interrupted = false;
  sigset_t caught;
  sigemptyset(&caught);
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int) { interrupted = true; });
    sigaddset(&caught, number);
  }
  std::signal(SIGPIPE, SIG_IGN);
  // Another thread takes them. gRPC starts a wait afresh after each signal, so a Ctrl-C that is
  // held down would keep this one from ever looking at the flag.
  std::thread([] {
    for (;;) pause();
  }).detach();
  pthread_sigmask(SIG_BLOCK, &caught, nullptr);
  return interrupted;
}

}  // namespace hipvet
