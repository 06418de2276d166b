// Compiles kernels with the host's hipRTC, and keeps the results.
#ifndef HIPVET_SERVER_HIP_KERNEL_COMPILER_H_
#define HIPVET_SERVER_HIP_KERNEL_COMPILER_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/kernels.h"

namespace hipvet {

class KernelCompiler {
 public:
  // `runtime` is the libamdhip64 whose installation compiles. An empty `cache` keeps nothing.
  KernelCompiler(std::filesystem::path runtime, std::filesystem::path cache);

  // The code object of `program` for a target such as `gfx942:sramecc+:xnack-`. The error is
  //   Unimplemented       if the installation lacks a header that the program needs;
  //   FailedPrecondition  if it has no hipRTC;
  //   InvalidArgument     if the compiler refused, with its log as the message.
  absl::StatusOr<std::string> Compile(kernels::Program program, const std::string& target,
                                      int wave_size) const;

 private:
  std::filesystem::path runtime_;
  std::filesystem::path cache_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_KERNEL_COMPILER_H_
