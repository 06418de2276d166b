#include "server/harness/gpu.h"

#include "absl/memory/memory.h"
#include "server/harness/host_memory.h"
#include "server/harness/kernel_images.h"

namespace hipvet {

namespace {

// ROCm says "out of memory" whenever it cannot make a queue, as when its own kernels do not
// compile. With memory to spare, that is a runtime that does not work.
absl::Status CreateFirstStream(hipStream_t& stream) {
  const hipError_t error = hipStreamCreate(&stream);
  if (error == hipSuccess) return absl::OkStatus();
  size_t free = 0;
  size_t total = 0;
  if (error == hipErrorOutOfMemory && hipMemGetInfo(&free, &total) == hipSuccess &&
      free > total / 2 && AvailableHostBytes() > kGiB) {
    return Failure("hipStreamCreate says that memory has run out, though most of it is free");
  }
  return CallFailed("hipStreamCreate(&stream)", error);
}

}  // namespace

absl::Status OnDevice(int gpu, absl::FunctionRef<absl::Status()> body) {
  int previous = 0;
  HIP_TRY(hipGetDevice(&previous));
  if (previous == gpu) return body();
  HIP_TRY(hipSetDevice(gpu));
  RETURN_IF_ERROR(body());
  HIP_TRY(hipSetDevice(previous));
  return absl::OkStatus();
}

absl::Status Synchronize(int gpu) {
  return OnDevice(gpu, []() -> absl::Status {
    HIP_TRY(hipDeviceSynchronize());
    return absl::OkStatus();
  });
}

absl::StatusOr<std::unique_ptr<Gpu>> Gpu::Open(int ordinal, KernelImages& images) {
  auto gpu = absl::WrapUnique(new Gpu(ordinal, images));
  RETURN_IF_ERROR(OnDevice(ordinal, [&]() -> absl::Status {
    HIP_TRY(hipGetDevicePropertiesR0600(&gpu->properties_, ordinal));
    RETURN_IF_ERROR(CreateFirstStream(gpu->stream_));
    HIP_TRY(hipStreamCreateWithFlags(&gpu->service_stream_, hipStreamNonBlocking));
    return gpu->Module(kernels::Program::kCore).status();
  }));
  return gpu;
}

absl::StatusOr<const void*> Gpu::Image(kernels::Program program) {
  static std::mutex compiling;  // The images belong to all GPUs.
  const std::lock_guard lock(compiling);
  return images_.For(program, properties_);
}

absl::StatusOr<hipModule_t> Gpu::Module(kernels::Program program) {
  const std::lock_guard lock(loading_);
  ASSIGN_OR_RETURN(const void* image, Image(program));
  hipModule_t& module = modules_[image];
  if (module != nullptr) return module;
  RETURN_IF_ERROR(OnDevice(ordinal_, [&]() -> absl::Status {
    HIP_TRY(hipModuleLoadData(&module, image));
    return absl::OkStatus();
  }));
  return module;
}

absl::StatusOr<hipFunction_t> Gpu::Function(const kernels::KernelName& kernel) {
  const std::lock_guard lock(loading_);
  hipFunction_t& function = functions_[&kernel];
  if (function != nullptr) return function;
  ASSIGN_OR_RETURN(hipModule_t module, Module(kernel.program));
  RETURN_IF_ERROR(OnDevice(ordinal_, [&]() -> absl::Status {
    HIP_TRY(hipModuleGetFunction(&function, module, kernel.name));
    return absl::OkStatus();
  }));
  return function;
}

absl::Status Gpu::LaunchWith(const kernels::KernelName& kernel, const Grid& grid,
                             hipStream_t stream, void** arguments) {
  ASSIGN_OR_RETURN(hipFunction_t function, Function(kernel));
  const auto& [blocks, threads, shared_bytes, cooperative] = grid;
  const hipError_t error =
      cooperative
          ? hipModuleLaunchCooperativeKernel(function, blocks.x, blocks.y, blocks.z, threads.x,
                                             threads.y, threads.z, shared_bytes, stream, arguments)
          : hipModuleLaunchKernel(function, blocks.x, blocks.y, blocks.z, threads.x, threads.y,
                                  threads.z, shared_bytes, stream, arguments, nullptr);
  if (error == hipSuccess) return absl::OkStatus();
  return CallFailed(
      absl::StrCat(cooperative ? "hipModuleLaunchCooperativeKernel(" : "hipModuleLaunchKernel(",
                   kernel.name, ")"),
      error);
}

}  // namespace hipvet
