// What the allocation calls hand out.
#include "server/harness/stopwatch.h"
#include "server/scenarios/memcpy/routes.h"

namespace hipvet {
namespace {

using enum Memory;

absl::StatusOr<Buffer> OwnAllocation(Trial& t, Memory memory, size_t bytes) {
  ASSIGN_OR_RETURN(const Allocation allocation, Allocate(memory, bytes));
  t.Defer([allocation] { return Free(allocation); });
  return Buffer::Bare(memory, t.gpu(), allocation.data, bytes);
}

const Parameter<Memory> kAllocated = MemoryParameter("memory", {kDevice, kPinned, kRegistered});

SCENARIO(
    "memcpy/whole_allocation",
    "An allocation can be copied from its first byte to its last, reports its kind, and can be "
    "freed.",
    .source =
        "hip_runtime_api.h: hipMalloc, hipHostMalloc, hipHostRegister, hipPointerGetAttributes",
    .over = {kAllocated}) {
  const size_t bytes = 4097 + t.RandomBelow(8 * kKiB);
  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(Buffer whole, OwnAllocation(t, t[kAllocated], bytes));
  ASSIGN_OR_RETURN(const Buffer from, t.Filled(kDevice, bytes, data));
  ASSIGN_OR_RETURN(const Buffer to, t.Poisoned(kDevice, bytes, data));
  RETURN_IF_ERROR(t.Poison(whole, data));
  HIP_TRY(hipMemcpy(whole.data, from.data, bytes, hipMemcpyDefault));
  HIP_TRY(hipMemcpy(to.data, whole.data, bytes, hipMemcpyDefault));
  HIP_TRY(hipDeviceSynchronize());
  RETURN_IF_ERROR(t.ExpectHolds(whole, data));
  for (const size_t offset : {size_t{0}, bytes - 1}) {
    hipPointerAttribute_t attributes{};
    HIP_TRY(hipPointerGetAttributes(&attributes, whole.data + offset));
    VERIFY_EQ(attributes.type, OnHost(whole.memory) ? hipMemoryTypeHost : hipMemoryTypeDevice,
              "the pointer's memory type");
  }
  return t.ExpectHolds(to, data);
}

// Each has its own pattern, and all are written before any is read, so two that share memory show.
absl::Status CheckAll(Trial& t, const std::vector<Buffer>& buffers) {
  for (size_t i = 0; i < buffers.size(); ++i) {
    At("allocation=", i, " bytes=", buffers[i].size);
    RETURN_IF_ERROR(t.ExpectHolds(buffers[i], buffers[i].background));
  }
  return absl::OkStatus();
}

SCENARIO("memcpy/distinct_allocations",
         "Live allocations do not overlap, and freeing one does not disturb another.",
         .source = "hip_runtime_api.h: hipMalloc, hipFree") {
  std::vector<Buffer> buffers;
  for (size_t limit = 2; limit <= 512 * kKiB; limit *= 2) {
    const size_t bytes = limit / 2 + t.RandomBelow(limit / 2);
    ASSIGN_OR_RETURN(buffers.emplace_back(), OwnAllocation(t, kDevice, bytes));
    RETURN_IF_ERROR(t.Fill(buffers.back(), t.NewPattern()));
    ASSIGN_OR_RETURN(const Allocation brief, Allocate(kDevice, bytes));
    Buffer written = Buffer::Bare(kDevice, t.gpu(), brief.data, bytes);
    RETURN_IF_ERROR(t.Fill(written, t.NewPattern()));
    RETURN_IF_ERROR(Free(brief));
  }
  return CheckAll(t, buffers);
}

SCENARIO(
    "memcpy/memory_sweep",
    "Every byte of the free device memory holds a 0 and a 1 in each bit, at an address of its own.",
    .source = "hip_runtime_api.h: hipMalloc, hipMemGetInfo", .suite = Suite::kStandard) {
  constexpr size_t kChunk = 8 * kGiB;
  size_t free = 0;
  size_t total = 0;
  HIP_TRY(hipMemGetInfo(&free, &total));
  VERIFY(free <= total, "more memory is free than there is");
  ASSIGN_OR_RETURN(const size_t bytes, t.Fit(free - free / 16, {.device = 1}));
  std::vector<Buffer> chunks;
  for (size_t taken = 0; taken < bytes; taken += kChunk) {
    ASSIGN_OR_RETURN(chunks.emplace_back(),
                     OwnAllocation(t, kDevice, std::min(kChunk, bytes - taken)));
  }
  for (Buffer& chunk : chunks) RETURN_IF_ERROR(t.Fill(chunk, t.NewPattern()));
  RETURN_IF_ERROR(CheckAll(t, chunks));
  for (Buffer& chunk : chunks) RETURN_IF_ERROR(t.Fill(chunk, {chunk.background.seed, 0xff}));
  return CheckAll(t, chunks);
}

SCENARIO("memcpy/memory_bandwidth", "Kernels write and read device memory correctly at full speed.",
         .source = "hip_runtime_api.h: hipMalloc", .scope = Scope::kGpuAlone,
         .suite = Suite::kStandard, .measurement = true) {
  ASSIGN_OR_RETURN(const size_t bytes, t.Fit(4 * kGiB, {.device = 1}));
  ASSIGN_OR_RETURN(Buffer buffer, t.Filled(kDevice, bytes, t.NewPattern()));
  std::vector<double> writes;
  std::vector<double> reads;
  for (int round = 0; round < 9; ++round) {
    const Stopwatch writing;
    RETURN_IF_ERROR(t.Fill(buffer, t.NewPattern()));
    writes.push_back(writing.GigabytesPerSecond(bytes));
    const Stopwatch reading;
    RETURN_IF_ERROR(t.ExpectHolds(buffer, buffer.background));
    reads.push_back(reading.GigabytesPerSecond(bytes));
  }
  t.Observe("fill", writes, "GB/s", Better::kHigher);
  t.Observe("check", reads, "GB/s", Better::kHigher);
  return absl::OkStatus();
}

SCENARIO(
    "memcpy/nothing",
    "An allocation of no bytes gives a null pointer, and a copy or memset of none changes nothing.",
    .source =
        "hip_runtime_api.h: hipMalloc, hipHostMalloc; hip-tests: the calls' zero-size tests") {
  ASSIGN_OR_RETURN(const Buffer from, t.Filled(kPinned, 64, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer to, t.Poisoned(kDevice, 64, from.background));
  void* pointer = from.data;
  HIP_TRY(hipMalloc(&pointer, 0));
  VERIFY(pointer == nullptr, "hipMalloc of no bytes did not give a null pointer");
  pointer = from.data;
  HIP_TRY(hipHostMalloc(&pointer, 0, hipHostMallocDefault));
  VERIFY(pointer == nullptr, "hipHostMalloc of no bytes did not give a null pointer");
  for (const hipExtent box : {hipExtent{0, 2, 1}, {8, 0, 1}}) {
    HIP_TRY(hipMemcpy2D(to.data, 16, from.data, 16, box.width, box.height, hipMemcpyHostToDevice));
    HIP_TRY(hipMemset2D(to.data, 16, 0, box.width, box.height));
    HIP_TRY(hipMemset3D({to.data, 16, 16, 2}, 0, box));
  }
  HIP_TRY(hipDeviceSynchronize());
  return t.ExpectHolds(to, to.background);
}

const Parameter<Memory> kShared =
    MemoryParameter("memory", {kPinned, kRegistered, kMapped, kManaged});

SCENARIO("memcpy/shared_with_host",
         "A kernel sees what the host wrote to pinned or managed memory, and the host what the "
         "kernel wrote.",
         .source = "hip_runtime_api.h: hipHostGetDevicePointer, hipMallocManaged",
         .over = {kShared}) {
  constexpr size_t kWords = 3000;
  ASSIGN_OR_RETURN(Buffer shared, t.Unfilled(t[kShared], kWords * sizeof(uint32_t)));
  void* on_device = shared.data;
  if (OnHost(shared.memory)) HIP_TRY(hipHostGetDevicePointer(&on_device, shared.data, 0));
  auto* words = static_cast<uint32_t*>(on_device);
  shared.memory = kPageable;  // So that the host itself writes and reads it.
  for (int round = 0; round < 2; ++round) {
    RETURN_IF_ERROR(t.Fill(shared, t.NewPattern()));
    ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(shared));
    const uint32_t salt = t.Random();
    MixOnHost(model.As<uint32_t>(), model.As<uint32_t>(), kWords, salt);
    RETURN_IF_ERROR(
        t.Launch(kernels::kMixWords, ThreadsFor(kWords), t.stream(), words, words, kWords, salt));
    HIP_TRY(hipDeviceSynchronize());
    RETURN_IF_ERROR(t.ExpectMatches(shared, model));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
