// Times what the first job after a change of ROCm adds: hipRTC compiling the kernels of `quick`.
//
// usage: compile LIBAMDHIP64    It needs no GPU.
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "common/status_macros.h"
#include "server/hip/kernel_compiler.h"
#include "server/hip/shared_library.h"
#include "tests/support/temp_dir.h"

namespace hipvet {
namespace {

absl::StatusOr<double> SecondsToCompile(const KernelCompiler& compiler, const char* target,
                                        int wave_size) {
  using enum kernels::Program;
  const absl::Time start = absl::Now();
  for (const kernels::Program program : {kCore, kGroups, kVotes}) {
    RETURN_IF_ERROR(compiler.Compile(program, target, wave_size).status());
  }
  return absl::ToDoubleSeconds(absl::Now() - start);
}

absl::Status Run(const char* runtime) {
  // A worker has the runtime loaded, and with it the compiler, which is part of the cache's key.
  RETURN_IF_ERROR(SharedLibrary::Open(runtime).status());
  const test::TempDir cache;
  const KernelCompiler compiler(runtime, cache.path());
  std::cout << absl::StrFormat("\n%-58s %9s %9s\n", "AMD kernels", "cold s", "cached s");
  for (const auto& [target, wave_size] : {std::pair("gfx942", 64), {"gfx1201", 32}}) {
    ASSIGN_OR_RETURN(const double cold, SecondsToCompile(compiler, target, wave_size));
    ASSIGN_OR_RETURN(const double cached, SecondsToCompile(compiler, target, wave_size));
    std::cout << absl::StrFormat("%-58s %9.3f %9.3f\n", target, cold, cached);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? hipvet::Run(argv[1]) : absl::InvalidArgumentError("usage: compile LIBAMDHIP64");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
