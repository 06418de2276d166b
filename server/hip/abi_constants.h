// HIP's constants, as lists that abi.h declares and abi_check.cc checks.
#ifndef HIPVET_SERVER_HIP_ABI_CONSTANTS_H_
#define HIPVET_SERVER_HIP_ABI_CONSTANTS_H_

#define HIPVET_HIP_ERRORS(X)                \
  X(hipSuccess, 0)                          \
  X(hipErrorInvalidValue, 1)                \
  X(hipErrorOutOfMemory, 2)                 \
  X(hipErrorInvalidConfiguration, 9)        \
  X(hipErrorInvalidPitchValue, 12)          \
  X(hipErrorInvalidSymbol, 13)              \
  X(hipErrorInvalidMemcpyDirection, 21)     \
  X(hipErrorNoDevice, 100)                  \
  X(hipErrorInvalidDevice, 101)             \
  X(hipErrorECCNotCorrectable, 214)         \
  X(hipErrorInvalidHandle, 400)             \
  X(hipErrorNotFound, 500)                  \
  X(hipErrorNotReady, 600)                  \
  X(hipErrorIllegalAddress, 700)            \
  X(hipErrorPeerAccessAlreadyEnabled, 704)  \
  X(hipErrorPeerAccessNotEnabled, 705)      \
  X(hipErrorLaunchFailure, 719)             \
  X(hipErrorCooperativeLaunchTooLarge, 720) \
  X(hipErrorNotSupported, 801)

#define HIPVET_HIP_MEMCPY_KINDS(X) \
  X(hipMemcpyHostToHost, 0)        \
  X(hipMemcpyHostToDevice, 1)      \
  X(hipMemcpyDeviceToHost, 2)      \
  X(hipMemcpyDeviceToDevice, 3)    \
  X(hipMemcpyDefault, 4)

#define HIPVET_HIP_MEMORY_TYPES(X) \
  X(hipMemoryTypeUnregistered, 0)  \
  X(hipMemoryTypeHost, 1)          \
  X(hipMemoryTypeDevice, 2)        \
  X(hipMemoryTypeManaged, 3)

#define HIPVET_HIP_CAPTURE_MODES(X) X(hipStreamCaptureModeGlobal, 0)

#define HIPVET_HIP_CAPTURE_STATES(X) \
  X(hipStreamCaptureStatusNone, 0)   \
  X(hipStreamCaptureStatusActive, 1)

// With the field of hipDeviceProp_t that says the same.
#define HIPVET_HIP_ATTRIBUTES(X)                                                    \
  X(hipDeviceAttributeCanMapHostMemory, 3, canMapHostMemory)                        \
  X(hipDeviceAttributeComputeMode, 6, computeMode)                                  \
  X(hipDeviceAttributeConcurrentKernels, 8, concurrentKernels)                      \
  X(hipDeviceAttributeCooperativeLaunch, 10, cooperativeLaunch)                     \
  X(hipDeviceAttributeIntegrated, 16, integrated)                                   \
  X(hipDeviceAttributeL2CacheSize, 19, l2CacheSize)                                 \
  X(hipDeviceAttributeComputeCapabilityMajor, 23, major)                            \
  X(hipDeviceAttributeManagedMemory, 24, managedMemory)                             \
  X(hipDeviceAttributeMaxBlockDimX, 26, maxThreadsDim[0])                           \
  X(hipDeviceAttributeMaxBlockDimY, 27, maxThreadsDim[1])                           \
  X(hipDeviceAttributeMaxBlockDimZ, 28, maxThreadsDim[2])                           \
  X(hipDeviceAttributeMaxGridDimX, 29, maxGridSize[0])                              \
  X(hipDeviceAttributeMaxGridDimY, 30, maxGridSize[1])                              \
  X(hipDeviceAttributeMaxGridDimZ, 31, maxGridSize[2])                              \
  X(hipDeviceAttributeMaxThreadsPerBlock, 56, maxThreadsPerBlock)                   \
  X(hipDeviceAttributeMaxThreadsPerMultiProcessor, 57, maxThreadsPerMultiProcessor) \
  X(hipDeviceAttributeMemoryBusWidth, 59, memoryBusWidth)                           \
  X(hipDeviceAttributeComputeCapabilityMinor, 61, minor)                            \
  X(hipDeviceAttributeMultiprocessorCount, 63, multiProcessorCount)                 \
  X(hipDeviceAttributePciBusId, 67, pciBusID)                                       \
  X(hipDeviceAttributePciDeviceId, 68, pciDeviceID)                                 \
  X(hipDeviceAttributePciDomainID, 69, pciDomainID)                                 \
  X(hipDeviceAttributeMaxRegistersPerBlock, 71, regsPerBlock)                       \
  X(hipDeviceAttributeMaxSharedMemoryPerBlock, 74, sharedMemPerBlock)               \
  X(hipDeviceAttributeWarpSize, 87, warpSize)                                       \
  X(hipDeviceAttributeMemoryPoolsSupported, 88, memoryPoolsSupported)

#define HIPVET_HIP_FLAGS(X)            \
  X(hipStreamDefault, 0)               \
  X(hipStreamNonBlocking, 1)           \
  X(hipEventDefault, 0)                \
  X(hipEventBlockingSync, 1)           \
  X(hipEventDisableTiming, 2)          \
  X(hipHostMallocDefault, 0)           \
  X(hipHostMallocPortable, 1)          \
  X(hipHostMallocMapped, 2)            \
  X(hipHostMallocCoherent, 0x40000000) \
  X(hipHostRegisterDefault, 0)         \
  X(hipMemAttachGlobal, 1)

#endif  // HIPVET_SERVER_HIP_ABI_CONSTANTS_H_
