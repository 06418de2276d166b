#include "server/scenarios/memcpy/routes.h"

namespace hipvet {
namespace {

// What the value's low bytes are written with: hipMemset, or hipMemsetD8, D16 or D32.
struct Width {
  size_t bytes;
  bool typed;
};

const Parameter<Width> kWidth(
    "width", {{"byte", {1, false}}, {"8", {1, true}}, {"16", {2, true}}, {"32", {4, true}}});
const Parameter<Memory> kMemory =
    MemoryParameter("memory", {Memory::kDevice, Memory::kPinned, Memory::kManaged});

absl::Status SetBlocking(Width width, void* to, uint32_t value, size_t count) {
  if (!width.typed) HIP_TRY(hipMemset(to, value, count));
  if (width.typed && width.bytes == 1) HIP_TRY(hipMemsetD8(to, value, count));
  if (width.bytes == 2) HIP_TRY(hipMemsetD16(to, value, count));
  if (width.bytes == 4) HIP_TRY(hipMemsetD32(to, value, count));
  return absl::OkStatus();
}

absl::Status SetAsync(Width width, void* to, uint32_t value, size_t count, hipStream_t stream) {
  if (!width.typed) HIP_TRY(hipMemsetAsync(to, value, count, stream));
  if (width.typed && width.bytes == 1) HIP_TRY(hipMemsetD8Async(to, value, count, stream));
  if (width.bytes == 2) HIP_TRY(hipMemsetD16Async(to, value, count, stream));
  if (width.bytes == 4) HIP_TRY(hipMemsetD32Async(to, value, count, stream));
  return absl::OkStatus();
}

struct Run {
  size_t offset, count;
  bool blocking;
};

SCENARIO("memcpy/memset",
         "A memset writes its value to its range, of any length and start, and to nothing else.",
         .source =
             "hip_runtime_api.h: hipMemset, hipMemsetD8, hipMemsetD16, hipMemsetD32 and their "
             "Async forms",
         .over = {kWidth, kMemory}) {
  const Width width = t[kWidth];
  std::vector<size_t> counts = {0,  1,  2,  3,  4,  5,  7,   8,   9,    15,
                                16, 17, 31, 33, 63, 64, 255, 257, 4096, 4099};
  if (t[kMemory] == Memory::kDevice)
    counts.insert(counts.end(), {65537 / width.bytes + 1, kMiB / width.bytes + 3});
  std::vector<Run> runs;
  size_t bytes = 0;
  const auto add = [&](size_t start, size_t count) {
    for (const bool blocking : {true, false}) {
      runs.push_back({bytes + start, count, blocking});
      bytes += (count * width.bytes / 16 + 3) * 16;
    }
  };
  for (const size_t count : counts) add(t.RandomBelow(16 / width.bytes) * width.bytes, count);
  // Each way to begin and to end within a word of eight bytes.
  for (size_t start = 0; t[kMemory] == Memory::kDevice && start < 8; start += width.bytes) {
    for (size_t end = 40; end < 48; end += width.bytes) add(start, (end - start) / width.bytes);
  }
  ASSIGN_OR_RETURN(const Buffer to, t.Filled(t[kMemory], bytes, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(to));
  for (const auto& [offset, count, blocking] : runs) {
    // Runtimes have shortcuts for all zeros and all ones.
    const uint32_t value = count == 64 ? 0 : count == 63 ? ~0U : t.Random();
    uint8_t* expected = model.data + offset;
    for (size_t i = 0; i < count * width.bytes; ++i)
      expected[i] = value >> (i & (width.bytes - 1)) * 8;
    RETURN_IF_ERROR(blocking ? SetBlocking(width, to.data + offset, value, count)
                             : SetAsync(width, to.data + offset, value, count, t.stream()));
  }
  HIP_TRY(hipDeviceSynchronize());
  return t.ExpectMatches(to, model, [&](size_t offset) {
    const Run& run = *std::ranges::lower_bound(
        runs.begin(), runs.end() - 1, offset, {},
        [&](const Run& r) { return r.offset + r.count * width.bytes + 15; });
    return absl::StrCat(run.blocking ? "blocking" : "async", " count=", run.count, " start=+",
                        run.offset % 16);
  });
}

}  // namespace
}  // namespace hipvet
