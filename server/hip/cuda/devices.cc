#include <algorithm>
#include <cstdio>
#include <cstring>

#include "server/hip/cuda/mapping.h"

namespace hipvet {
namespace {

cudaDeviceAttr Cuda(hipDeviceAttribute_t attribute) {
  switch (attribute) {
    case hipDeviceAttributeCanMapHostMemory:
      return cudaDevAttrCanMapHostMemory;
    case hipDeviceAttributeComputeMode:
      return cudaDevAttrComputeMode;
    case hipDeviceAttributeConcurrentKernels:
      return cudaDevAttrConcurrentKernels;
    case hipDeviceAttributeCooperativeLaunch:
      return cudaDevAttrCooperativeLaunch;
    case hipDeviceAttributeIntegrated:
      return cudaDevAttrIntegrated;
    case hipDeviceAttributeL2CacheSize:
      return cudaDevAttrL2CacheSize;
    case hipDeviceAttributeComputeCapabilityMajor:
      return cudaDevAttrComputeCapabilityMajor;
    case hipDeviceAttributeComputeCapabilityMinor:
      return cudaDevAttrComputeCapabilityMinor;
    case hipDeviceAttributeManagedMemory:
      return cudaDevAttrManagedMemory;
    case hipDeviceAttributeMaxBlockDimX:
      return cudaDevAttrMaxBlockDimX;
    case hipDeviceAttributeMaxBlockDimY:
      return cudaDevAttrMaxBlockDimY;
    case hipDeviceAttributeMaxBlockDimZ:
      return cudaDevAttrMaxBlockDimZ;
    case hipDeviceAttributeMaxGridDimX:
      return cudaDevAttrMaxGridDimX;
    case hipDeviceAttributeMaxGridDimY:
      return cudaDevAttrMaxGridDimY;
    case hipDeviceAttributeMaxGridDimZ:
      return cudaDevAttrMaxGridDimZ;
    case hipDeviceAttributeMaxThreadsPerBlock:
      return cudaDevAttrMaxThreadsPerBlock;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor:
      return cudaDevAttrMaxThreadsPerMultiProcessor;
    case hipDeviceAttributeMemoryBusWidth:
      return cudaDevAttrGlobalMemoryBusWidth;
    case hipDeviceAttributeMultiprocessorCount:
      return cudaDevAttrMultiProcessorCount;
    case hipDeviceAttributePciBusId:
      return cudaDevAttrPciBusId;
    case hipDeviceAttributePciDeviceId:
      return cudaDevAttrPciDeviceId;
    case hipDeviceAttributePciDomainID:
      return cudaDevAttrPciDomainId;
    case hipDeviceAttributeMaxRegistersPerBlock:
      return cudaDevAttrMaxRegistersPerBlock;
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
      return cudaDevAttrMaxSharedMemoryPerBlock;
    case hipDeviceAttributeWarpSize:
      return cudaDevAttrWarpSize;
    case hipDeviceAttributeMemoryPoolsSupported:
      return cudaDevAttrMemoryPoolsSupported;
  }
  return cudaDevAttrMax;
}

// The two structures name their fields alike.
template <typename To, typename From>
To Translate(const From& from) {
  To to{};
  std::memcpy(to.name, from.name, sizeof to.name);
  std::memcpy(to.uuid.bytes, from.uuid.bytes, sizeof to.uuid.bytes);
  to.totalGlobalMem = from.totalGlobalMem;
#define HIPVET_COPY(attribute, value, property) to.property = from.property;
  HIPVET_HIP_ATTRIBUTES(HIPVET_COPY)
#undef HIPVET_COPY
  return to;
}

}  // namespace

const char* hipGetErrorName(hipError_t error) {
  return cudaGetErrorName(static_cast<cudaError_t>(error));
}
hipError_t hipInit(unsigned flags) { return HIPVET_DRIVER(cuInit, flags); }

// The CUDA runtime is linked into this library. What a rollout changes is the driver's half.
hipError_t hipRuntimeGetVersion(int* version) { return Hip(cudaDriverGetVersion(version)); }

hipError_t hipGetLastError() { return Hip(cudaGetLastError()); }
hipError_t hipPeekAtLastError() { return Hip(cudaPeekAtLastError()); }
hipError_t hipGetDeviceCount(int* count) { return Hip(cudaGetDeviceCount(count)); }
hipError_t hipSetDevice(int device) { return Hip(cudaSetDevice(device)); }
hipError_t hipGetDevice(int* device) { return Hip(cudaGetDevice(device)); }
hipError_t hipSetValidDevices(int* devices, int count) {
  return Hip(cudaSetValidDevices(devices, count));
}
hipError_t hipDeviceSynchronize() { return Hip(cudaDeviceSynchronize()); }

hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  return HIPVET_DRIVER(cuDeviceGet, device, ordinal);
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600* properties, int device) {
  cudaDeviceProp found{};
  const cudaError_t error = cudaGetDeviceProperties(&found, device);
  *properties = Translate<hipDeviceProp_tR0600>(found);
  std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "sm_%d%d", found.major,
                found.minor);
  return Hip(error);
}

hipError_t hipChooseDeviceR0600(int* device, const hipDeviceProp_tR0600* properties) {
  const auto wanted = Translate<cudaDeviceProp>(*properties);
  return Hip(cudaChooseDevice(device, &wanted));
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return Hip(cudaDeviceGetAttribute(value, Cuda(attribute), device));
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return HIPVET_DRIVER(cuDeviceGetName, name, size, device);
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return HIPVET_DRIVER(cuDeviceTotalMem, bytes, device);
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device) {
  return HIPVET_DRIVER(cuDeviceGetUuid, reinterpret_cast<CUuuid*>(uuid), device);
}

hipError_t hipDeviceGetPCIBusId(char* address, int size, int device) {
  return Hip(cudaDeviceGetPCIBusId(address, size, device));
}

hipError_t hipDeviceGetByPCIBusId(int* device, const char* address) {
  return Hip(cudaDeviceGetByPCIBusId(device, address));
}

hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return Hip(cudaDeviceCanAccessPeer(can, device, peer));
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return Hip(cudaDeviceEnablePeerAccess(peer, flags));
}
hipError_t hipDeviceDisablePeerAccess(int peer) { return Hip(cudaDeviceDisablePeerAccess(peer)); }

}  // namespace hipvet
