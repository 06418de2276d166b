// The part of HIP's C ABI that hipvet uses, under HIP's own names. It is the same from HIP 6.0 on,
// and abi_check.cc holds every line of it against the real headers.
#ifndef HIPVET_SERVER_HIP_ABI_H_
#define HIPVET_SERVER_HIP_ABI_H_

#include <cstddef>
#include <cstdint>

#include "server/hip/abi_constants.h"
#include "server/hip/abi_functions.h"  // IWYU pragma: export

namespace hipvet {

#define HIPVET_ENUMERATOR(name, value) name = (value),
enum hipError_t : int { HIPVET_HIP_ERRORS(HIPVET_ENUMERATOR) };
enum hipMemcpyKind : int { HIPVET_HIP_MEMCPY_KINDS(HIPVET_ENUMERATOR) };
enum hipMemoryType : int { HIPVET_HIP_MEMORY_TYPES(HIPVET_ENUMERATOR) };
enum hipStreamCaptureMode : int { HIPVET_HIP_CAPTURE_MODES(HIPVET_ENUMERATOR) };
enum hipStreamCaptureStatus : int { HIPVET_HIP_CAPTURE_STATES(HIPVET_ENUMERATOR) };
#undef HIPVET_ENUMERATOR

#define HIPVET_ENUMERATOR(name, value, property) name = (value),
enum hipDeviceAttribute_t : int { HIPVET_HIP_ATTRIBUTES(HIPVET_ENUMERATOR) };
#undef HIPVET_ENUMERATOR

#define HIPVET_FLAG(name, value) inline constexpr unsigned name = (value);
HIPVET_HIP_FLAGS(HIPVET_FLAG)
#undef HIPVET_FLAG

using hipDevice_t = int;
using hipDeviceptr_t = void*;
using hipEvent_t = struct ihipEvent_t*;
using hipFunction_t = struct ihipModuleSymbol_t*;
using hipGraph_t = struct ihipGraph*;
using hipGraphExec_t = struct hipGraphExec*;
using hipGraphNode_t = struct hipGraphNode*;
using hipModule_t = struct ihipModule_t*;
using hipStream_t = struct ihipStream_t*;
using hiprtcProgram = struct hiprtcProgramHandle*;
using hiprtcResult = int;
using hipHostFn_t = void (*)(void*);
using hipStreamCallback_t = void (*)(hipStream_t, hipError_t, void*);

// NOLINTBEGIN(misc-misplaced-const)
inline const hipStream_t hipStreamLegacy = reinterpret_cast<hipStream_t>(1);
inline const hipStream_t hipStreamPerThread = reinterpret_cast<hipStream_t>(2);
// NOLINTEND(misc-misplaced-const)

struct dim3 {
  uint32_t x = 1, y = 1, z = 1;
};

struct hipUUID {
  char bytes[16];
};

struct hipPos {
  size_t x, y, z;
};

struct hipExtent {
  size_t width, height, depth;
};

struct hipPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
};

struct hipMemcpy3DParms {
  void* srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  void* dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
};

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

// Fields that hipvet does not read are gaps.
struct hipDeviceProp_tR0600 {
  char name[256];
  hipUUID uuid;
  char gap1[16];
  size_t totalGlobalMem;
  size_t sharedMemPerBlock;
  int regsPerBlock;
  int warpSize;
  char gap2[8];
  int maxThreadsPerBlock;
  int maxThreadsDim[3];
  int maxGridSize[3];
  char gap3[12];
  int major;
  int minor;
  char gap4[20];
  int multiProcessorCount;
  char gap5[4];
  int integrated;
  int canMapHostMemory;
  int computeMode;
  char gap6[168];
  int concurrentKernels;
  char gap7[4];
  int pciBusID;
  int pciDeviceID;
  int pciDomainID;
  char gap8[16];
  int memoryBusWidth;
  int l2CacheSize;
  char gap9[4];
  int maxThreadsPerMultiProcessor;
  char gap10[24];
  int managedMemory;
  char gap11[32];
  int cooperativeLaunch;
  char gap12[52];
  int memoryPoolsSupported;
  char gap13[412];
  char gcnArchName[256];
  char gap14[56];
};

// What a compiler hands to __hipRegisterFatBinary. No header declares it.
struct FatBinaryWrapper {
  uint32_t magic = 0x48495046;  // "HIPF"
  uint32_t version = 1;
  const void* image = nullptr;
  void* unused = nullptr;
};

// As hipRuntimeGetVersion counts.
constexpr int HipVersion(int major, int minor, int patch = 0) {
  return major * 10'000'000 + minor * 100'000 + patch;
}

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_ABI_H_
