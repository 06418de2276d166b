// What the files of libhip_cuda.so share. The library translates and validates nothing: HIP's
// codes, flags and copy kinds have CUDA's values, and its handles are CUDA's.
#ifndef HIPVET_SERVER_HIP_CUDA_MAPPING_H_
#define HIPVET_SERVER_HIP_CUDA_MAPPING_H_

#include <cuda.h>              // IWYU pragma: export
#include <cuda_runtime_api.h>  // IWYU pragma: export

#include "server/hip/exports.h"  // IWYU pragma: export

namespace hipvet {

inline hipError_t Hip(cudaError_t error) { return static_cast<hipError_t>(error); }
inline cudaMemcpyKind Cuda(hipMemcpyKind kind) { return static_cast<cudaMemcpyKind>(kind); }
inline cudaStream_t Cuda(hipStream_t stream) { return reinterpret_cast<cudaStream_t>(stream); }
inline cudaStream_t* Cuda(hipStream_t* stream) { return reinterpret_cast<cudaStream_t*>(stream); }
inline cudaEvent_t Cuda(hipEvent_t event) { return reinterpret_cast<cudaEvent_t>(event); }
inline cudaEvent_t* Cuda(hipEvent_t* event) { return reinterpret_cast<cudaEvent_t*>(event); }

// Calls a function that only CUDA's driver API has.
template <typename Function, typename... Arguments>
hipError_t CallDriver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  const cudaError_t error =
      cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableLegacyStream, nullptr);
  if (error != cudaSuccess) return Hip(error);
  if (function == nullptr) return hipErrorNotSupported;
  return static_cast<hipError_t>(reinterpret_cast<Function*>(function)(arguments...));
}

#define HIPVET_DRIVER(function, ...) CallDriver<decltype(function)>(#function, __VA_ARGS__)

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_CUDA_MAPPING_H_
