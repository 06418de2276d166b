#ifndef HIPVET_SERVER_HARNESS_GPU_H_
#define HIPVET_SERVER_HARNESS_GPU_H_

#include <map>
#include <memory>
#include <mutex>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "kernels/kernels.h"
#include "server/harness/arena.h"
#include "server/harness/checks.h"

namespace hipvet {

class KernelImages;

struct Grid {
  dim3 blocks, threads;
  unsigned shared_bytes = 0;
  bool cooperative = false;
};

inline constexpr Grid kOneThread = {};

inline uint32_t Count(const dim3& size) { return size.x * size.y * size.z; }
inline uint32_t Threads(const Grid& grid) { return Count(grid.blocks) * Count(grid.threads); }

// Enough blocks for a thread an item.
inline Grid ThreadsFor(size_t items) {
  constexpr uint32_t kBlock = 256;
  return {{static_cast<uint32_t>((items + kBlock - 1) / kBlock)}, {kBlock}};
}

// Runs `body` with `gpu` current, and then restores the device. It calls hipSetDevice only if it
// must, since that call changes what hipSetValidDevices does.
absl::Status OnDevice(int gpu, absl::FunctionRef<absl::Status()> body);

// hipDeviceSynchronize on that GPU.
absl::Status Synchronize(int gpu);

// What the harness keeps on one GPU for the worker's life.
class Gpu {
 public:
  static absl::StatusOr<std::unique_ptr<Gpu>> Open(int ordinal, KernelImages& images);

  int ordinal() const { return ordinal_; }
  const hipDeviceProp_tR0600& properties() const { return properties_; }

  // A blocking stream for scenarios.
  hipStream_t stream() const { return stream_; }
  // The harness's own, which is ordered with nothing else, so that checking hides no missing wait.
  hipStream_t service_stream() const { return service_stream_; }

  // These load on first use. Any thread may call them.
  absl::StatusOr<const void*> Image(kernels::Program program);
  absl::StatusOr<hipModule_t> Module(kernels::Program program);
  absl::StatusOr<hipFunction_t> Function(const kernels::KernelName& kernel);

  // This GPU must be the current device.
  template <typename... Parameters>
  absl::Status Launch(const kernels::Kernel<Parameters...>& kernel, const Grid& grid,
                      hipStream_t stream, std::type_identity_t<Parameters>... arguments) {
    void* addresses[] = {static_cast<void*>(&arguments)...};
    return LaunchWith(kernel, grid, stream, addresses);
  }

 private:
  Gpu(int ordinal, KernelImages& images) : ordinal_(ordinal), images_(images) {}
  absl::Status LaunchWith(const kernels::KernelName& kernel, const Grid& grid, hipStream_t stream,
                          void** arguments);

  const int ordinal_;
  KernelImages& images_;
  hipDeviceProp_tR0600 properties_{};
  hipStream_t stream_ = nullptr;
  hipStream_t service_stream_ = nullptr;

  std::recursive_mutex loading_;
  std::map<const void*, hipModule_t> modules_;  // By image: on NVIDIA the programs share one.
  std::map<const kernels::KernelName*, hipFunction_t> functions_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_GPU_H_
