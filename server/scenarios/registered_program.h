// The core kernels, registered as a compiled program's start-up code registers its own.
#ifndef HIPVET_SERVER_SCENARIOS_REGISTERED_PROGRAM_H_
#define HIPVET_SERVER_SCENARIOS_REGISTERED_PROGRAM_H_

#include "server/harness/trial.h"

namespace hipvet {

// Addresses that stand for the kernels and the variable, as a program's host stubs do.
struct RegisteredProgram {
  const void* mix_words;
  const void* mix_variable;
  const void* variable;
};

// Registers on first use. The interface is private to HIP's compiler and may change, so if that or
// the first launch is refused, the case is not judged.
absl::StatusOr<RegisteredProgram> Registered(Trial& t);

}  // namespace hipvet

#endif  // HIPVET_SERVER_SCENARIOS_REGISTERED_PROGRAM_H_
