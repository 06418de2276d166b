#ifndef HIPVET_CLIENT_CLI_INTERRUPT_H_
#define HIPVET_CLIENT_CLI_INTERRUPT_H_

#include <atomic>

namespace hipvet {

// From now on SIGINT and SIGTERM only set the flag, and a closed pipe ends nothing.
std::atomic<bool>& CatchInterrupts();

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_INTERRUPT_H_
