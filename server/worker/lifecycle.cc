// A worker's start and exit are cases too. The daemon also blames them for a crash or a hang
// before the first case and after the last.
#include "server/harness/outcome.h"
#include "server/harness/scenario.h"

namespace hipvet {
namespace {

SCENARIO("worker/start", "A new process can open the GPU, load kernels and run them.",
         .source = "hip_runtime_api.h: hipModuleLoadData, hipModuleLaunchKernel; hiprtc.h",
         .scope = Scope::kWorker) {
  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(Buffer buffer, t.Filled(Memory::kDevice, 128 * kKiB + 1, data));
  RETURN_IF_ERROR(t.ExpectHolds(buffer, data));
  // Every later pass rests on the check kernel, so it must be seen to fail.
  RETURN_IF_ERROR(t.Poison(buffer, data));
  const v1::Result noticed = ResultOf(t.ExpectHolds(buffer, data));
  VERIFY_EQ(noticed.evidence().damage().wrong_bytes(), buffer.size,
            "the number of poisoned bytes that the check kernel found");
  return absl::OkStatus();
}

SCENARIO("worker/exit", "A process that has used the GPU exits promptly, with its own status.",
         .source = "C++: [support.start.term]; ROCm/rocm-systems#3705", .scope = Scope::kWorker) {
  return CannotJudge("only the daemon can judge an exit");
}

}  // namespace
}  // namespace hipvet
