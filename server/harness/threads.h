#ifndef HIPVET_SERVER_HARNESS_THREADS_H_
#define HIPVET_SERVER_HARNESS_THREADS_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace hipvet {

// Runs body(0) to body(count - 1), each on a new thread that has made no HIP call, all released at
// once. Returns the first failure.
absl::Status InThreads(int count, absl::FunctionRef<absl::Status(int)> body);

absl::Status OnNewThread(absl::FunctionRef<absl::Status()> body);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_THREADS_H_
