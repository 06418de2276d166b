// A HIP module is a CUDA library, and a HIP function a CUDA kernel.
#include "kernels/nvidia_image.h"
#include "server/hip/cuda/mapping.h"

namespace hipvet {
namespace {

cudaLibrary_t Cuda(hipModule_t module) { return reinterpret_cast<cudaLibrary_t>(module); }

}  // namespace

const void* hipvetKernelImage(const char* /*program*/) { return embedded::nvidia_image.data(); }

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return Hip(cudaLibraryLoadData(reinterpret_cast<cudaLibrary_t*>(module), image, nullptr, nullptr,
                                 0, nullptr, nullptr, 0));
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return Hip(cudaLibraryGetKernel(reinterpret_cast<cudaKernel_t*>(function), Cuda(module), name));
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, size_t* bytes, hipModule_t module,
                              const char* name) {
  return Hip(cudaLibraryGetGlobal(address, bytes, Cuda(module), name));
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** /*packed_arguments*/) {
  return Hip(cudaLaunchKernel(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                              arguments, shared_bytes, Cuda(stream)));
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x,
                                            unsigned grid_y, unsigned grid_z, unsigned block_x,
                                            unsigned block_y, unsigned block_z,
                                            unsigned shared_bytes, hipStream_t stream,
                                            void** arguments) {
  return Hip(cudaLaunchCooperativeKernel(function, {grid_x, grid_y, grid_z},
                                         {block_x, block_y, block_z}, arguments, shared_bytes,
                                         Cuda(stream)));
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function,
                                                              int block_size, size_t shared_bytes) {
  return Hip(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, block_size, shared_bytes));
}

}  // namespace hipvet
