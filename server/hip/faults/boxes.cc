// Faults in 2D and 3D copies.
#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

FAULT("copy_2d_odd_pitch", "An asynchronous 2D copy rounds an odd destination pitch down.") {
  api.hipMemcpy2DAsync = [](void* to, size_t pitch, const void* from, size_t from_pitch,
                            size_t width, size_t height, auto... rest) {
    return real.hipMemcpy2DAsync(to, pitch - Fires(pitch % 2 == 1 && pitch > width && height > 1),
                                 from, from_pitch, width, height, rest...);
  };
}

FAULT("copy_2d_tall", "A 2D copy of over 256 rows copies only 256.") {
  api.hipMemcpy2D = [](void* to, size_t pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
    return real.hipMemcpy2D(to, pitch, from, from_pitch, width, Fires(height > 256) ? 256 : height,
                            kind);
  };
}

FAULT("copy_2d_managed_refused", "A 2D copy into managed memory at an offset is refused.",
      .hidden_by = kNoManagedMemory) {
  api.hipMemcpy2D = [](void* to, auto... rest) {
    const bool odd = Address(to) % 256 != 0;
    return Fires(odd && TypeOf(to) == hipMemoryTypeManaged) ? hipErrorInvalidValue
                                                            : real.hipMemcpy2D(to, rest...);
  };
}

FAULT("copy_3d_ignores_z", "An asynchronous 3D copy ignores the source's z position.") {
  api.hipMemcpy3DAsync = [](const hipMemcpy3DParms* given, hipStream_t stream) {
    hipMemcpy3DParms copy = *given;
    if (Fires(copy.srcPos.z != 0)) copy.srcPos.z = 0;
    return real.hipMemcpy3DAsync(&copy, stream);
  };
}

// A 2D copy writes `width` bytes of each row, and nothing between the rows.
FAULT("copy_2d_equal_pitches_flattened",
      "A blocking 2D copy between device buffers of equal pitch also copies the padding.") {
  api.hipMemcpy2D = [](void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
    return Fires(kind == hipMemcpyDeviceToDevice && to_pitch == from_pitch && width > 0 &&
                 width < to_pitch && height > 1)
               ? real.hipMemcpy(to, from, to_pitch * (height - 1) + width, kind)
               : real.hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
  };
}

// The slices of a pitched pointer are its pitch times its own height apart.
FAULT("copy_3d_download_packs_slices",
      "A blocking 3D download spaces the destination's slices by the height of the extent.") {
  api.hipMemcpy3D = [](const hipMemcpy3DParms* parameters) {
    if (parameters == nullptr) return real.hipMemcpy3D(parameters);
    hipMemcpy3DParms copy = *parameters;
    const size_t rows = copy.dstPos.y + copy.extent.height;
    if (Fires(copy.kind == hipMemcpyDeviceToHost && copy.extent.depth > 1 &&
              copy.extent.height > 0 && rows < copy.dstPtr.ysize)) {
      copy.dstPtr.ysize = rows;
    }
    return real.hipMemcpy3D(&copy);
  };
}

// hipMemcpy2D is executed on the null stream, so it follows the work of blocking streams.
FAULT("packed_2d_download_leaves_null_stream",
      "A hipMemcpy2D to the host with no padding on either side runs on a private queue.") {
  api.hipMemcpy2D = [](void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
    if (!Fires(kind == hipMemcpyDeviceToHost && to != nullptr && from != nullptr && width > 0 &&
               height > 0 && width == to_pitch && width == from_pitch)) {
      return real.hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
    }
    hipStream_t side = SideStream();
    const hipError_t error =
        real.hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, side);
    return error == hipSuccess ? real.hipStreamSynchronize(side) : error;
  };
}

hipMemcpy3DParms WithSourceSlicesJoined(hipMemcpy3DParms copy) {
  if (Fires(copy.srcPtr.ptr != nullptr && copy.srcPos.x == 0 && copy.srcPos.y == 0 &&
            copy.srcPos.z == 0 && copy.extent.depth > 1 && copy.extent.height > 0 &&
            copy.extent.width > 0 && copy.extent.height < copy.srcPtr.ysize)) {
    copy.srcPtr.ysize = copy.extent.height;
  }
  return copy;
}

// hipMemcpy3D copies the box that its parameters name, out of slices of pitch * ysize bytes.
FAULT("corner_3d_copy_joins_source_slices",
      "A 3D copy from the source's origin takes the box's height for that of a source slice.") {
  api.hipMemcpy3D = [](const hipMemcpy3DParms* copy) {
    if (copy == nullptr) return real.hipMemcpy3D(copy);
    const hipMemcpy3DParms changed = WithSourceSlicesJoined(*copy);
    return real.hipMemcpy3D(&changed);
  };
  api.hipMemcpy3DAsync = [](const hipMemcpy3DParms* copy, hipStream_t stream) {
    if (copy == nullptr) return real.hipMemcpy3DAsync(copy, stream);
    const hipMemcpy3DParms changed = WithSourceSlicesJoined(*copy);
    return real.hipMemcpy3DAsync(&changed, stream);
  };
}

}  // namespace
}  // namespace hipvet::faults
