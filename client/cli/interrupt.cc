#include "client/cli/interrupt.h"

#include <csignal>
#include <initializer_list>

namespace hipvet {

std::atomic<bool>& CatchInterrupts() {
  static constinit std::atomic<bool> interrupted = false;
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { interrupted = true; });
  std::signal(SIGPIPE, SIG_IGN);
  return interrupted;
}

}  // namespace hipvet
