#ifndef HIPVET_SERVER_HARNESS_KERNEL_IMAGES_H_
#define HIPVET_SERVER_HARNESS_KERNEL_IMAGES_H_

#include <filesystem>
#include <map>

#include "absl/status/statusor.h"
#include "kernels/kernels.h"
#include "server/hip/abi.h"
#include "server/hip/capabilities.h"
#include "server/hip/kernel_compiler.h"

namespace hipvet {

// What hipModuleLoadData takes: from hipRTC on AMD, and from the runtime's own library elsewhere.
class KernelImages {
 public:
  KernelImages(const std::filesystem::path& runtime, const std::filesystem::path& cache,
               Release release)
      : compiler_(runtime, cache), release_(release) {}

  // The image lasts as long as this object. An error carries the case's outcome.
  absl::StatusOr<const void*> For(kernels::Program program, const hipDeviceProp_tR0600& device);

 private:
  KernelCompiler compiler_;
  Release release_;
  std::map<std::pair<kernels::Program, std::string>, absl::StatusOr<std::string>> compiled_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_KERNEL_IMAGES_H_
