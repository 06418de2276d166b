// Copies and memsets in two and three dimensions.
#include <cstring>

#include "server/scenarios/memcpy/routes.h"

namespace hipvet {
namespace {

using enum Memory;

// Where a box lies in a buffer.
struct Frame {
  size_t pitch, rows;
  hipPos corner;

  size_t Bytes(const hipExtent& box) const { return (corner.z + box.depth) * rows * pitch; }
  size_t Row(size_t y, size_t z) const {
    return ((corner.z + z) * rows + corner.y + y) * pitch + corner.x;
  }
  hipPitchedPtr In(const Buffer& buffer) const { return {buffer.data, pitch, pitch, rows}; }
};

struct Shape {
  hipExtent box;
  Frame from, to;
};

Frame OddFrame(Trial& t, const hipExtent& box) {
  const hipPos corner = {t.RandomBelow(8), t.RandomBelow(3),
                         box.depth > 1 ? 1 + t.RandomBelow(2) : 0};
  return {(corner.x + box.width + 1 + t.RandomBelow(32)) | 1,
          corner.y + box.height + 1 + t.RandomBelow(3), corner};
}

// Packed rows, unequal and equal pitches, and odd pitches at an offset for boxes that are tiny,
// tall and wide.
std::vector<Shape> Shapes(Trial& t, size_t depth) {
  std::vector<Shape> shapes = {{{64, 4, depth}, {64, 4}, {64, 4}},
                               {{100, 5, depth}, {256, 5}, {512, 8}},
                               {{100, 3, depth}, {128, 4}, {128, 4}}};
  const size_t tall = depth > 1 ? 20 : 260;
  for (const hipExtent box : {hipExtent{1, 1, depth},
                              {1, tall, depth},
                              {4097, 3, depth},
                              {2 + t.RandomBelow(300), 2 + t.RandomBelow(9), depth}}) {
    shapes.push_back({box, OddFrame(t, box), OddFrame(t, box)});
  }
  return shapes;
}

template <typename Visit>
void ForEachRow(const hipExtent& box, Visit visit) {
  for (size_t z = 0; z < box.depth; ++z) {
    for (size_t y = 0; y < box.height; ++y) visit(y, z);
  }
}

// Runs `body` for each shape, blocking and not. It queues the work and updates the model.
using BoxWork = absl::FunctionRef<absl::Status(const Shape&, bool blocking, const Buffer& to,
                                               const Buffer& model)>;

absl::Status ForEachShape(Trial& t, size_t depth, Memory memory, BoxWork body) {
  for (const Shape& shape : Shapes(t, depth)) {
    for (const bool blocking : {true, false}) {
      At(blocking ? "blocking" : "async", " box=", shape.box.width, "x", shape.box.height, "x",
         depth, " pitches=", shape.from.pitch, ",", shape.to.pitch);
      ASSIGN_OR_RETURN(const Buffer to,
                       t.Filled(memory, shape.to.Bytes(shape.box), t.NewPattern()));
      ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(to));
      RETURN_IF_ERROR(body(shape, blocking, to, model));
      if (blocking) HIP_TRY(hipDeviceSynchronize());
      if (!blocking) HIP_TRY(hipStreamSynchronize(t.stream()));
      RETURN_IF_ERROR(t.ExpectMatches(to, model));
    }
  }
  return absl::OkStatus();
}

const Parameter<size_t> kDepth("dimensions", {{"2", 1}, {"3", 3}});
const Parameter<Route> kRoute = RouteParameter([](Route route) {
  return route.from == kPageable && route.to == kManaged ? Suite::kQuick : CommonFirst(route);
});

SCENARIO("memcpy/box",
         "A 2D or 3D copy moves its box at any pitch and offset, and leaves the padding alone.",
         .source = "hip_runtime_api.h: hipMemcpy2D, hipMemcpy3D and their Async forms; ROCm/clr#40",
         .over = {kDepth, kRoute}) {
  const hipMemcpyKind kind = t[kRoute].direction();
  return ForEachShape(
      t, t[kDepth], t[kRoute].to,
      [&](const Shape& shape, bool blocking, const Buffer& to,
          const Buffer& model) -> absl::Status {
        const hipExtent& box = shape.box;
        ASSIGN_OR_RETURN(const Buffer from,
                         t.Filled(t[kRoute].from, shape.from.Bytes(box), t.NewPattern()));
        ASSIGN_OR_RETURN(const Buffer source, t.ModelOf(from));
        ForEachRow(box, [&](size_t y, size_t z) {
          std::memcpy(model.data + shape.to.Row(y, z), source.data + shape.from.Row(y, z),
                      box.width);
        });
        if (box.depth > 1) {
          const hipMemcpy3DParms copy = {.srcPos = shape.from.corner,
                                         .srcPtr = shape.from.In(from),
                                         .dstPos = shape.to.corner,
                                         .dstPtr = shape.to.In(to),
                                         .extent = box,
                                         .kind = kind};
          if (blocking) HIP_TRY(hipMemcpy3D(&copy));
          if (!blocking) HIP_TRY(hipMemcpy3DAsync(&copy, t.stream()));
          return absl::OkStatus();
        }
        uint8_t* first_to = to.data + shape.to.Row(0, 0);
        uint8_t* first_from = from.data + shape.from.Row(0, 0);
        if (blocking) {
          HIP_TRY(hipMemcpy2D(first_to, shape.to.pitch, first_from, shape.from.pitch, box.width,
                              box.height, kind));
        } else {
          HIP_TRY(hipMemcpy2DAsync(first_to, shape.to.pitch, first_from, shape.from.pitch,
                                   box.width, box.height, kind, t.stream()));
        }
        return absl::OkStatus();
      });
}

SCENARIO("memcpy/memset_box",
         "A 2D or 3D memset fills its box at any pitch, and leaves the padding alone.",
         .source = "hip_runtime_api.h: hipMemset2D, hipMemset3D and their Async forms",
         .over = {kDepth}) {
  return ForEachShape(
      t, t[kDepth], kDevice,
      [&](const Shape& shape, bool blocking, const Buffer& to,
          const Buffer& model) -> absl::Status {
        const hipExtent& box = shape.box;
        const int value = t.RandomBelow(256);
        // A memset has no corner argument, so the box starts where the buffer's first slice does.
        const Frame frame = {shape.to.pitch, box.height, {shape.to.corner.x}};
        ForEachRow(box, [&](size_t y, size_t z) {
          std::memset(model.data + frame.Row(y, z), value, box.width);
        });
        const hipPitchedPtr start = {to.data + frame.Row(0, 0), frame.pitch, box.width, frame.rows};
        if (box.depth > 1) {
          if (blocking) HIP_TRY(hipMemset3D(start, value, box));
          if (!blocking) HIP_TRY(hipMemset3DAsync(start, value, box, t.stream()));
        } else {
          if (blocking) HIP_TRY(hipMemset2D(start.ptr, start.pitch, value, box.width, box.height));
          if (!blocking)
            HIP_TRY(
                hipMemset2DAsync(start.ptr, start.pitch, value, box.width, box.height, t.stream()));
        }
        return absl::OkStatus();
      });
}

SCENARIO(
    "memcpy/pitched_allocation",
    "hipMallocPitch gives rows at least as wide as asked, which hold what is copied into them.",
    .source = "hip_runtime_api.h: hipMallocPitch") {
  constexpr size_t kRows = 7;
  for (const size_t width : {1, 255, 513, 4097}) {
    At("width=", width);
    void* rows = nullptr;
    size_t pitch = 0;
    HIP_TRY(hipMallocPitch(&rows, &pitch, width, kRows));
    t.Defer([rows] { return Free({kDevice, rows}); });
    VERIFY(pitch >= width, "the pitch is less than the width");
    const Pattern data = t.NewPattern();
    ASSIGN_OR_RETURN(const Buffer sent, t.Filled(kPageable, width * kRows, data));
    ASSIGN_OR_RETURN(const Buffer back, t.Poisoned(kPageable, width * kRows, data));
    HIP_TRY(hipMemcpy2D(rows, pitch, sent.data, width, width, kRows, hipMemcpyHostToDevice));
    HIP_TRY(hipMemcpy2D(back.data, width, rows, pitch, width, kRows, hipMemcpyDeviceToHost));
    RETURN_IF_ERROR(t.ExpectHolds(back, data));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
