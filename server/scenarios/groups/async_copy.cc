// memcpy_async into shared memory and back out. The kernel reverses the data and adds 1 on the way.
#include "server/scenarios/groups/records.h"

namespace hipvet {
namespace {

const Parameter<bool> kLayoutForm("form", {{"bytes", false}, {"layout", true}});

SCENARIO(
    "groups/memcpy_async",
    "Once the group has waited, every thread sees all that memcpy_async was to copy, and no more.",
    .source = "hip-tests: Unit_device_memcpy_async; ROCm/rocm-systems#9949",
    .over = {kLayoutForm}) {
  for (const uint32_t count : {1, 31, 32, 64, 65, 128, 129, 256, 1000}) {
    At("floats=", count);
    // The kernel reads one more, to tell an overrun. Whole numbers are exact as floats.
    ASSIGN_OR_RETURN(const Buffer host, t.Unfilled(Memory::kPageable, (count + 1) * sizeof(float)));
    ASSIGN_OR_RETURN(const Buffer in, t.Unfilled(Memory::kDevice, host.size));
    float* values = host.As<float>();
    std::generate_n(values, count + 1, [&] { return t.RandomBelow(1 << 20); });
    HIP_TRY(hipMemcpyAsync(in.data, values, in.size, hipMemcpyHostToDevice, t.stream()));
    const Grid grid = {{1}, {std::min(count, 256U)}, (2 * count + 1) * 4};
    RETURN_IF_ERROR(VerifyRecords<float>(
        t, count, "value",
        [&](float* out) {
          return t.Launch(kernels::kReverseFloats, grid, t.stream(), out, in.As<float>(), count,
                          t[kLayoutForm]);
        },
        [&](uint32_t i) { return values[count - 1 - i] + 1; }));
  }
  return absl::OkStatus();
}

const Parameter<bool> kAlike("offsets", {{"alike", true}, {"random", false}});

SCENARIO("groups/memcpy_async_alignment",
         "memcpy_async works at every alignment of its source and destination, in both directions.",
         .source = "amd_hip_cooperative_groups_memcpy.h: memcpy_async", .over = {kAlike}) {
  if (!t[kAlike]) RETURN_IF_ERROR(t.Require(Capability::kAsyncCopyAnyOffsets));
  constexpr uint32_t kSlot = 1024;
  constexpr uint32_t kAlignments = 16;
  ASSIGN_OR_RETURN(const Buffer in, t.Filled(Memory::kDevice, kSlot, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer out,
                   t.Filled(Memory::kDevice, kAlignments * kSlot, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer source, t.ModelOf(in));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(out));
  std::vector<std::string> launches;
  for (uint32_t from = 0; from < kAlignments; ++from) {
    const uint32_t count = from == 0 ? 768 : 200 + t.RandomBelow(700);
    // Where both ends of a copy are aligned alike, runtimes use their widest loads.
    const auto alike = [&](uint32_t other) {
      return t[kAlike] ? other % kAlignments : t.RandomBelow(kAlignments);
    };
    const uint32_t shared = alike(from);
    const uint32_t to = from * kSlot + alike(shared + count + 1);
    launches.push_back(
        absl::StrCat("bytes=", count, " from=+", from, " shared=+", shared, " to=+", to % kSlot));
    for (uint32_t byte = 0; byte < count; ++byte)
      model.data[to + byte] = source.data[from + count - 1 - byte] + 1;
    RETURN_IF_ERROR(t.Launch(kernels::kReverseBytes, {{1}, {192}, shared + 2 * count + 1},
                             t.stream(), out.data + to, in.data + from, count, shared));
  }
  HIP_TRY(hipStreamSynchronize(t.stream()));
  return t.ExpectMatches(out, model, [&](size_t offset) { return launches[offset / kSlot]; });
}

}  // namespace
}  // namespace hipvet
