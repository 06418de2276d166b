#include "server/hip/cuda/mapping.h"

namespace hipvet {
namespace {

CUdeviceptr Address(hipDeviceptr_t pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
cudaPitchedPtr Cuda(const hipPitchedPtr& p) { return {p.ptr, p.pitch, p.xsize, p.ysize}; }
cudaExtent Cuda(const hipExtent& e) { return {e.width, e.height, e.depth}; }
cudaPos Cuda(const hipPos& p) { return {p.x, p.y, p.z}; }

cudaMemcpy3DParms Cuda(const hipMemcpy3DParms& p) {
  return {.srcPos = Cuda(p.srcPos),
          .srcPtr = Cuda(p.srcPtr),
          .dstPos = Cuda(p.dstPos),
          .dstPtr = Cuda(p.dstPtr),
          .extent = Cuda(p.extent),
          .kind = hipvet::Cuda(p.kind)};
}

}  // namespace

hipError_t hipMemGetInfo(size_t* free, size_t* total) { return Hip(cudaMemGetInfo(free, total)); }
hipError_t hipMalloc(void** pointer, size_t bytes) { return Hip(cudaMalloc(pointer, bytes)); }
hipError_t hipFree(void* pointer) { return Hip(cudaFree(pointer)); }
hipError_t hipHostFree(void* pointer) { return Hip(cudaFreeHost(pointer)); }
hipError_t hipHostUnregister(void* pointer) { return Hip(cudaHostUnregister(pointer)); }

hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return Hip(cudaMallocPitch(pointer, pitch, width, height));
}

hipError_t hipMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return Hip(cudaMallocManaged(pointer, bytes, flags));
}

hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t stream) {
  return Hip(cudaMallocAsync(pointer, bytes, Cuda(stream)));
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return Hip(cudaFreeAsync(pointer, Cuda(stream)));
}

// CUDA's pinned memory is always coherent, and has no flag for it.
hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned flags) {
  return Hip(cudaHostAlloc(pointer, bytes, flags & ~hipHostMallocCoherent));
}

hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return Hip(cudaHostRegister(pointer, bytes, flags));
}

hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned flags) {
  return Hip(cudaHostGetDevicePointer(device, host, flags));
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  cudaPointerAttributes found{};
  const cudaError_t error = cudaPointerGetAttributes(&found, pointer);
  *attributes = {static_cast<hipMemoryType>(found.type), found.device, found.devicePointer,
                 found.hostPointer, found.type == cudaMemoryTypeManaged};
  return Hip(error);
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return Hip(cudaMemcpy(to, from, bytes, Cuda(kind)));
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  return Hip(cudaMemcpyAsync(to, from, bytes, Cuda(kind), Cuda(stream)));
}

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                               hipStream_t stream) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, Cuda(kind), Cuda(stream));
  return Hip(error == cudaSuccess ? cudaStreamSynchronize(Cuda(stream)) : error);
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void* from, size_t bytes) {
  return HIPVET_DRIVER(cuMemcpyHtoD, Address(to), from, bytes);
}

hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, size_t bytes) {
  return HIPVET_DRIVER(cuMemcpyDtoH, to, Address(from), bytes);
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes) {
  return HIPVET_DRIVER(cuMemcpyDtoD, Address(to), Address(from), bytes);
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void* from, size_t bytes, hipStream_t stream) {
  return HIPVET_DRIVER(cuMemcpyHtoDAsync, Address(to), from, bytes, Cuda(stream));
}

hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
  return HIPVET_DRIVER(cuMemcpyDtoHAsync, to, Address(from), bytes, Cuda(stream));
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes,
                              hipStream_t stream) {
  return HIPVET_DRIVER(cuMemcpyDtoDAsync, Address(to), Address(from), bytes, Cuda(stream));
}

hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  return Hip(cudaMemcpyPeer(to, to_device, from, from_device, bytes));
}

hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                              size_t bytes, hipStream_t stream) {
  return Hip(cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, Cuda(stream)));
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  return Hip(cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, Cuda(kind)));
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                            size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream) {
  return Hip(
      cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, Cuda(kind), Cuda(stream)));
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms* copy) {
  const cudaMemcpy3DParms translated = Cuda(*copy);
  return Hip(cudaMemcpy3D(&translated));
}

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* copy, hipStream_t stream) {
  const cudaMemcpy3DParms translated = Cuda(*copy);
  return Hip(cudaMemcpy3DAsync(&translated, Cuda(stream)));
}

hipError_t hipMemset(void* to, int value, size_t bytes) {
  return Hip(cudaMemset(to, value, bytes));
}

hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  return Hip(cudaMemsetAsync(to, value, bytes, Cuda(stream)));
}

hipError_t hipMemsetD8(hipDeviceptr_t to, uint8_t value, size_t count) {
  return HIPVET_DRIVER(cuMemsetD8, Address(to), value, count);
}

hipError_t hipMemsetD16(hipDeviceptr_t to, uint16_t value, size_t count) {
  return HIPVET_DRIVER(cuMemsetD16, Address(to), value, count);
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return HIPVET_DRIVER(cuMemsetD32, Address(to), value, count);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, uint8_t value, size_t count, hipStream_t stream) {
  return HIPVET_DRIVER(cuMemsetD8Async, Address(to), value, count, Cuda(stream));
}

hipError_t hipMemsetD16Async(hipDeviceptr_t to, uint16_t value, size_t count, hipStream_t stream) {
  return HIPVET_DRIVER(cuMemsetD16Async, Address(to), value, count, Cuda(stream));
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return HIPVET_DRIVER(cuMemsetD32Async, Address(to), value, count, Cuda(stream));
}

hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return Hip(cudaMemset2D(to, pitch, value, width, height));
}

hipError_t hipMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
  return Hip(cudaMemset2DAsync(to, pitch, value, width, height, Cuda(stream)));
}

hipError_t hipMemset3D(hipPitchedPtr to, int value, hipExtent extent) {
  return Hip(cudaMemset3D(Cuda(to), value, Cuda(extent)));
}

hipError_t hipMemset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
  return Hip(cudaMemset3DAsync(Cuda(to), value, Cuda(extent), Cuda(stream)));
}

}  // namespace hipvet
