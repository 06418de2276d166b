#ifndef HIPVET_SERVER_HARNESS_INSPECTOR_H_
#define HIPVET_SERVER_HARNESS_INSPECTOR_H_

#include <span>

#include "server/harness/gpu.h"
#include "server/harness/host_pattern.h"

namespace hipvet {

// Writes and reads a GPU's memory for the harness. Its kernels make no use of the runtime's
// copies, so they and a copy are two independent paths to the same bytes. Each call waits for its
// own work and for nothing else. For one thread at a time.
class Inspector {
 public:
  enum class Path { kCopy, kKernel };

  // The most that Read takes at once.
  static constexpr size_t kWindowBytes = 256 * kKiB;

  static absl::StatusOr<Inspector> For(Gpu& gpu);

  // What FillPattern and CheckPattern are launched with.
  static Grid GridFor(const kernels::Spans& spans);

  absl::Status Fill(const kernels::Spans& spans);

  // It is a failure if the kernel does not show that it ran and read every byte.
  absl::StatusOr<Mismatch> Check(const kernels::Spans& spans);

  // `bytes` holds what is expected, and then what was found. A byte that does not arrive differs
  // from what was expected.
  absl::Status Read(Path path, const uint8_t* from, std::span<uint8_t> bytes);

 private:
  explicit Inspector(Gpu& gpu) : gpu_(&gpu) {}
  absl::Status Run(absl::FunctionRef<absl::Status(hipStream_t)> enqueue);

  Gpu* gpu_;
  uint8_t* staging_ = nullptr;  // Mapped.
  kernels::CheckReport* report_ = nullptr;
  uint32_t nonce_ = 0;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_INSPECTOR_H_
