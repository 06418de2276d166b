// HIP's functions, each declared once as X(result, symbol, (parameters)).
#ifndef HIPVET_SERVER_HIP_ABI_FUNCTIONS_H_
#define HIPVET_SERVER_HIP_ABI_FUNCTIONS_H_

// A runtime that lacks one of these cannot be tested.
#define HIPVET_HIP_REQUIRED_FUNCTIONS(X)                                                          \
  X(const char*, hipGetErrorName, (hipError_t))                                                   \
  X(hipError_t, hipInit, (unsigned))                                                              \
  X(hipError_t, hipRuntimeGetVersion, (int*))                                                     \
  X(hipError_t, hipGetLastError, ())                                                              \
  X(hipError_t, hipPeekAtLastError, ())                                                           \
  X(hipError_t, hipGetDeviceCount, (int*))                                                        \
  X(hipError_t, hipSetDevice, (int))                                                              \
  X(hipError_t, hipGetDevice, (int*))                                                             \
  X(hipError_t, hipDeviceGet, (hipDevice_t*, int))                                                \
  X(hipError_t, hipGetDevicePropertiesR0600, (hipDeviceProp_tR0600*, int))                        \
  X(hipError_t, hipDeviceGetAttribute, (int*, hipDeviceAttribute_t, int))                         \
  X(hipError_t, hipDeviceGetName, (char*, int, hipDevice_t))                                      \
  X(hipError_t, hipDeviceTotalMem, (size_t*, hipDevice_t))                                        \
  X(hipError_t, hipDeviceGetUuid, (hipUUID*, hipDevice_t))                                        \
  X(hipError_t, hipDeviceGetPCIBusId, (char*, int, int))                                          \
  X(hipError_t, hipDeviceGetByPCIBusId, (int*, const char*))                                      \
  X(hipError_t, hipChooseDeviceR0600, (int*, const hipDeviceProp_tR0600*))                        \
  X(hipError_t, hipDeviceCanAccessPeer, (int*, int, int))                                         \
  X(hipError_t, hipDeviceEnablePeerAccess, (int, unsigned))                                       \
  X(hipError_t, hipDeviceDisablePeerAccess, (int))                                                \
  X(hipError_t, hipDeviceSynchronize, ())                                                         \
  X(hipError_t, hipDeviceGetStreamPriorityRange, (int*, int*))                                    \
  X(hipError_t, hipMemGetInfo, (size_t*, size_t*))                                                \
  X(hipError_t, hipMalloc, (void**, size_t))                                                      \
  X(hipError_t, hipMallocPitch, (void**, size_t*, size_t, size_t))                                \
  X(hipError_t, hipMallocManaged, (void**, size_t, unsigned))                                     \
  X(hipError_t, hipMallocAsync, (void**, size_t, hipStream_t))                                    \
  X(hipError_t, hipFree, (void*))                                                                 \
  X(hipError_t, hipFreeAsync, (void*, hipStream_t))                                               \
  X(hipError_t, hipHostMalloc, (void**, size_t, unsigned))                                        \
  X(hipError_t, hipHostFree, (void*))                                                             \
  X(hipError_t, hipHostRegister, (void*, size_t, unsigned))                                       \
  X(hipError_t, hipHostUnregister, (void*))                                                       \
  X(hipError_t, hipHostGetDevicePointer, (void**, void*, unsigned))                               \
  X(hipError_t, hipPointerGetAttributes, (hipPointerAttribute_t*, const void*))                   \
  X(hipError_t, hipMemcpy, (void*, const void*, size_t, hipMemcpyKind))                           \
  X(hipError_t, hipMemcpyAsync, (void*, const void*, size_t, hipMemcpyKind, hipStream_t))         \
  X(hipError_t, hipMemcpyWithStream, (void*, const void*, size_t, hipMemcpyKind, hipStream_t))    \
  X(hipError_t, hipMemcpyHtoD, (hipDeviceptr_t, void*, size_t))                                   \
  X(hipError_t, hipMemcpyDtoH, (void*, hipDeviceptr_t, size_t))                                   \
  X(hipError_t, hipMemcpyDtoD, (hipDeviceptr_t, hipDeviceptr_t, size_t))                          \
  X(hipError_t, hipMemcpyHtoDAsync, (hipDeviceptr_t, void*, size_t, hipStream_t))                 \
  X(hipError_t, hipMemcpyDtoHAsync, (void*, hipDeviceptr_t, size_t, hipStream_t))                 \
  X(hipError_t, hipMemcpyDtoDAsync, (hipDeviceptr_t, hipDeviceptr_t, size_t, hipStream_t))        \
  X(hipError_t, hipMemcpyPeer, (void*, int, const void*, int, size_t))                            \
  X(hipError_t, hipMemcpyPeerAsync, (void*, int, const void*, int, size_t, hipStream_t))          \
  X(hipError_t, hipMemcpy2D, (void*, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind)) \
  X(hipError_t, hipMemcpy2DAsync,                                                                 \
    (void*, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind, hipStream_t))             \
  X(hipError_t, hipMemcpy3D, (const hipMemcpy3DParms*))                                           \
  X(hipError_t, hipMemcpy3DAsync, (const hipMemcpy3DParms*, hipStream_t))                         \
  X(hipError_t, hipMemset, (void*, int, size_t))                                                  \
  X(hipError_t, hipMemsetAsync, (void*, int, size_t, hipStream_t))                                \
  X(hipError_t, hipMemsetD8, (hipDeviceptr_t, uint8_t, size_t))                                   \
  X(hipError_t, hipMemsetD8Async, (hipDeviceptr_t, uint8_t, size_t, hipStream_t))                 \
  X(hipError_t, hipMemsetD16, (hipDeviceptr_t, uint16_t, size_t))                                 \
  X(hipError_t, hipMemsetD16Async, (hipDeviceptr_t, uint16_t, size_t, hipStream_t))               \
  X(hipError_t, hipMemsetD32, (hipDeviceptr_t, int, size_t))                                      \
  X(hipError_t, hipMemsetD32Async, (hipDeviceptr_t, int, size_t, hipStream_t))                    \
  X(hipError_t, hipMemset2D, (void*, size_t, int, size_t, size_t))                                \
  X(hipError_t, hipMemset2DAsync, (void*, size_t, int, size_t, size_t, hipStream_t))              \
  X(hipError_t, hipMemset3D, (hipPitchedPtr, int, hipExtent))                                     \
  X(hipError_t, hipMemset3DAsync, (hipPitchedPtr, int, hipExtent, hipStream_t))                   \
  X(hipError_t, hipStreamCreate, (hipStream_t*))                                                  \
  X(hipError_t, hipStreamCreateWithFlags, (hipStream_t*, unsigned))                               \
  X(hipError_t, hipStreamCreateWithPriority, (hipStream_t*, unsigned, int))                       \
  X(hipError_t, hipStreamDestroy, (hipStream_t))                                                  \
  X(hipError_t, hipStreamSynchronize, (hipStream_t))                                              \
  X(hipError_t, hipStreamQuery, (hipStream_t))                                                    \
  X(hipError_t, hipStreamWaitEvent, (hipStream_t, hipEvent_t, unsigned))                          \
  X(hipError_t, hipStreamGetFlags, (hipStream_t, unsigned*))                                      \
  X(hipError_t, hipStreamGetPriority, (hipStream_t, int*))                                        \
  X(hipError_t, hipStreamGetDevice, (hipStream_t, hipDevice_t*))                                  \
  X(hipError_t, hipStreamAddCallback, (hipStream_t, hipStreamCallback_t, void*, unsigned))        \
  X(hipError_t, hipLaunchHostFunc, (hipStream_t, hipHostFn_t, void*))                             \
  X(hipError_t, hipStreamBeginCapture, (hipStream_t, hipStreamCaptureMode))                       \
  X(hipError_t, hipStreamIsCapturing, (hipStream_t, hipStreamCaptureStatus*))                     \
  X(hipError_t, hipStreamEndCapture, (hipStream_t, hipGraph_t*))                                  \
  X(hipError_t, hipGraphInstantiate,                                                              \
    (hipGraphExec_t*, hipGraph_t, hipGraphNode_t*, char*, size_t))                                \
  X(hipError_t, hipGraphLaunch, (hipGraphExec_t, hipStream_t))                                    \
  X(hipError_t, hipGraphExecDestroy, (hipGraphExec_t))                                            \
  X(hipError_t, hipGraphDestroy, (hipGraph_t))                                                    \
  X(hipError_t, hipEventCreate, (hipEvent_t*))                                                    \
  X(hipError_t, hipEventCreateWithFlags, (hipEvent_t*, unsigned))                                 \
  X(hipError_t, hipEventRecord, (hipEvent_t, hipStream_t))                                        \
  X(hipError_t, hipEventSynchronize, (hipEvent_t))                                                \
  X(hipError_t, hipEventQuery, (hipEvent_t))                                                      \
  X(hipError_t, hipEventElapsedTime, (float*, hipEvent_t, hipEvent_t))                            \
  X(hipError_t, hipEventDestroy, (hipEvent_t))                                                    \
  X(hipError_t, hipModuleLoadData, (hipModule_t*, const void*))                                   \
  X(hipError_t, hipModuleGetFunction, (hipFunction_t*, hipModule_t, const char*))                 \
  X(hipError_t, hipModuleGetGlobal, (hipDeviceptr_t*, size_t*, hipModule_t, const char*))         \
  X(hipError_t, hipModuleLaunchKernel,                                                            \
    (hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,         \
     hipStream_t, void**, void**))                                                                \
  X(hipError_t, hipModuleLaunchCooperativeKernel,                                                 \
    (hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,         \
     hipStream_t, void**))                                                                        \
  X(hipError_t, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,                               \
    (int*, hipFunction_t, int, size_t))

// Null where a platform or release lacks them. capabilities.h says when they may be called.
#define HIPVET_HIP_OPTIONAL_FUNCTIONS(X)                                                      \
  X(hipError_t, hipSetValidDevices, (int*, int))                                              \
  X(hipError_t, hipExtStreamCreateWithCUMask, (hipStream_t*, uint32_t, const uint32_t*))      \
  X(hipError_t, hipLaunchKernel, (const void*, dim3, dim3, void**, size_t, hipStream_t))      \
  X(hipError_t, hipMemcpyToSymbol, (const void*, const void*, size_t, size_t, hipMemcpyKind)) \
  X(hipError_t, hipMemcpyToSymbolAsync,                                                       \
    (const void*, const void*, size_t, size_t, hipMemcpyKind, hipStream_t))                   \
  X(hipError_t, hipMemcpyFromSymbol, (void*, const void*, size_t, size_t, hipMemcpyKind))     \
  X(hipError_t, hipMemcpyFromSymbolAsync,                                                     \
    (void*, const void*, size_t, size_t, hipMemcpyKind, hipStream_t))

// Optional too, and in no header: the calls that a HIP compiler puts in a program's start-up code.
#define HIPVET_HIP_COMPILER_FUNCTIONS(X)                                                   \
  X(void**, __hipRegisterFatBinary, (const void*))                                         \
  X(void, __hipRegisterFunction,                                                           \
    (void**, const void*, char*, const char*, unsigned, void*, void*, void*, void*, int*)) \
  X(void, __hipRegisterVar, (void**, void*, char*, char*, int, size_t, int, int))

// Not HIP's: what hipvet's own two runtimes add.
//   hipvetKernelImage    a kernel program, compiled at build time, by name
//   hipvetSimulate       GPUs, HIP version and wave size; called before anything else
//   hipvetSimulateDefect a simulated::Defect, and what to call when it acts
#define HIPVET_EXTENSION_FUNCTIONS(X)              \
  X(const void*, hipvetKernelImage, (const char*)) \
  X(void, hipvetSimulate, (int, int, int))         \
  X(void, hipvetSimulateDefect, (int, void (*)()))

#define HIPVET_RUNTIME_FUNCTIONS(X) \
  HIPVET_HIP_REQUIRED_FUNCTIONS(X)  \
  HIPVET_HIP_OPTIONAL_FUNCTIONS(X)  \
  HIPVET_HIP_COMPILER_FUNCTIONS(X)  \
  HIPVET_EXTENSION_FUNCTIONS(X)

// In libhiprtc.
#define HIPVET_HIPRTC_FUNCTIONS(X)                                               \
  X(hiprtcResult, hiprtcCreateProgram,                                           \
    (hiprtcProgram*, const char*, const char*, int, const char**, const char**)) \
  X(hiprtcResult, hiprtcCompileProgram, (hiprtcProgram, int, const char**))      \
  X(hiprtcResult, hiprtcGetProgramLogSize, (hiprtcProgram, size_t*))             \
  X(hiprtcResult, hiprtcGetProgramLog, (hiprtcProgram, char*))                   \
  X(hiprtcResult, hiprtcGetCodeSize, (hiprtcProgram, size_t*))                   \
  X(hiprtcResult, hiprtcGetCode, (hiprtcProgram, char*))                         \
  X(hiprtcResult, hiprtcDestroyProgram, (hiprtcProgram*))

#endif  // HIPVET_SERVER_HIP_ABI_FUNCTIONS_H_
