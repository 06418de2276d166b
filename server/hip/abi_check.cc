// Holds abi.h against HIP's real headers. Nothing runs: a mistake stops it from compiling.
// tools/check_abi.sh fetches the headers and compiles it.
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "server/hip/abi_constants.h"
#include "server/hip/abi_functions.h"

// HIP 7 added `const` to what some parameters point at, which changes nothing in a call.
template <typename T>
struct WithoutConst : std::remove_const<T> {};
template <typename T>
struct WithoutConst<T*> : std::add_pointer<typename WithoutConst<std::remove_const_t<T>>::type> {};
template <typename Result, typename... Parameters>
struct WithoutConst<Result(Parameters...)>
    : std::type_identity<Result(typename WithoutConst<Parameters>::type...)> {};

template <typename Declared>
struct Signature {
  // This one also picks the C function from among its C++ overloads.
  static constexpr bool Fits(Declared* /*real*/) { return true; }
  template <typename Real>
  static constexpr bool Fits(Real* /*real*/) {
    return std::is_same_v<typename WithoutConst<Declared>::type, typename WithoutConst<Real>::type>;
  }
};

// The lists spell HIP's own names, so here, outside hipvet's namespace, they mean HIP's own types.
#define CHECK_FUNCTION(result, name, parameters) \
  static_assert(Signature<result parameters>::Fits(&name), #name);
HIPVET_HIP_REQUIRED_FUNCTIONS(CHECK_FUNCTION)
HIPVET_HIP_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)
HIPVET_HIPRTC_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_VALUE(name, value, ...) static_assert(name == value, #name);
HIPVET_HIP_ERRORS(CHECK_VALUE)
HIPVET_HIP_MEMCPY_KINDS(CHECK_VALUE)
HIPVET_HIP_MEMORY_TYPES(CHECK_VALUE)
HIPVET_HIP_CAPTURE_MODES(CHECK_VALUE)
HIPVET_HIP_CAPTURE_STATES(CHECK_VALUE)
HIPVET_HIP_ATTRIBUTES(CHECK_VALUE)
HIPVET_HIP_FLAGS(CHECK_VALUE)

// These two are casts, which no constant expression may contain, so compare their text.
#define TEXT(macro) TEXT_OF(macro)
#define TEXT_OF(text) #text
static_assert(__builtin_strcmp(TEXT(hipStreamLegacy), "((hipStream_t)1)") == 0);
static_assert(__builtin_strcmp(TEXT(hipStreamPerThread), "((hipStream_t)2)") == 0);
static_assert(HIP_VERSION_MAJOR >= 6, "these headers are older than HIP 6");

// HIP's flags are macros, which would rewrite hipvet's declarations of the same names.
#undef hipStreamDefault
#undef hipStreamNonBlocking
#undef hipEventDefault
#undef hipEventBlockingSync
#undef hipEventDisableTiming
#undef hipHostMallocDefault
#undef hipHostMallocPortable
#undef hipHostMallocMapped
#undef hipHostMallocCoherent
#undef hipHostRegisterDefault
#undef hipMemAttachGlobal
#undef hipStreamLegacy
#undef hipStreamPerThread

#include "server/hip/abi.h"

static_assert(hipvet::HipVersion(HIP_VERSION_MAJOR, HIP_VERSION_MINOR, HIP_VERSION_PATCH) ==
              HIP_VERSION);

#define CHECK_TYPE(type)                                                          \
  static_assert(sizeof(hipvet::type) == sizeof(::type) &&                         \
                    std::is_pointer_v<hipvet::type> == std::is_pointer_v<::type>, \
                #type);
CHECK_TYPE(dim3)
CHECK_TYPE(hipDevice_t)
CHECK_TYPE(hipDeviceAttribute_t)
CHECK_TYPE(hipDeviceProp_tR0600)
CHECK_TYPE(hipDeviceptr_t)
CHECK_TYPE(hipError_t)
CHECK_TYPE(hipEvent_t)
CHECK_TYPE(hipExtent)
CHECK_TYPE(hipFunction_t)
CHECK_TYPE(hipGraph_t)
CHECK_TYPE(hipGraphExec_t)
CHECK_TYPE(hipGraphNode_t)
CHECK_TYPE(hipMemcpy3DParms)
CHECK_TYPE(hipMemcpyKind)
CHECK_TYPE(hipMemoryType)
CHECK_TYPE(hipModule_t)
CHECK_TYPE(hipPitchedPtr)
CHECK_TYPE(hipPointerAttribute_t)
CHECK_TYPE(hipPos)
CHECK_TYPE(hipStream_t)
CHECK_TYPE(hipStreamCaptureMode)
CHECK_TYPE(hipStreamCaptureStatus)
CHECK_TYPE(hipUUID)
CHECK_TYPE(hiprtcProgram)
CHECK_TYPE(hiprtcResult)
static_assert(std::is_same_v<hipvet::hipHostFn_t, ::hipHostFn_t>);
static_assert(std::is_same_v<::hipStreamCallback_t, void (*)(::hipStream_t, ::hipError_t, void*)>);
static_assert(std::is_same_v<hipvet::hipStreamCallback_t,
                             void (*)(hipvet::hipStream_t, hipvet::hipError_t, void*)>);

#define CHECK_FIELD(type, field)                                            \
  static_assert(offsetof(hipvet::type, field) == offsetof(::type, field) && \
                    sizeof(hipvet::type{}.field) == sizeof(::type{}.field), \
                #type "::" #field);
CHECK_FIELD(dim3, x)
CHECK_FIELD(dim3, y)
CHECK_FIELD(dim3, z)
CHECK_FIELD(hipUUID, bytes)
CHECK_FIELD(hipPos, x)
CHECK_FIELD(hipPos, y)
CHECK_FIELD(hipPos, z)
CHECK_FIELD(hipExtent, width)
CHECK_FIELD(hipExtent, height)
CHECK_FIELD(hipExtent, depth)
CHECK_FIELD(hipPitchedPtr, ptr)
CHECK_FIELD(hipPitchedPtr, pitch)
CHECK_FIELD(hipPitchedPtr, xsize)
CHECK_FIELD(hipPitchedPtr, ysize)
CHECK_FIELD(hipMemcpy3DParms, srcArray)
CHECK_FIELD(hipMemcpy3DParms, srcPos)
CHECK_FIELD(hipMemcpy3DParms, srcPtr)
CHECK_FIELD(hipMemcpy3DParms, dstArray)
CHECK_FIELD(hipMemcpy3DParms, dstPos)
CHECK_FIELD(hipMemcpy3DParms, dstPtr)
CHECK_FIELD(hipMemcpy3DParms, extent)
CHECK_FIELD(hipMemcpy3DParms, kind)
CHECK_FIELD(hipPointerAttribute_t, type)
CHECK_FIELD(hipPointerAttribute_t, device)
CHECK_FIELD(hipPointerAttribute_t, devicePointer)
CHECK_FIELD(hipPointerAttribute_t, hostPointer)
CHECK_FIELD(hipPointerAttribute_t, isManaged)
CHECK_FIELD(hipPointerAttribute_t, allocationFlags)
CHECK_FIELD(hipDeviceProp_tR0600, name)
CHECK_FIELD(hipDeviceProp_tR0600, uuid)
CHECK_FIELD(hipDeviceProp_tR0600, totalGlobalMem)
CHECK_FIELD(hipDeviceProp_tR0600, gcnArchName)
#define CHECK_PROPERTY(name, value, property) CHECK_FIELD(hipDeviceProp_tR0600, property)
HIPVET_HIP_ATTRIBUTES(CHECK_PROPERTY)
