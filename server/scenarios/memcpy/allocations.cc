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
absl::Status FillAll(Trial& t, std::vector<Buffer>& buffers) {
  for (Buffer& buffer : buffers) RETURN_IF_ERROR(t.Fill(buffer, t.NewPattern()));
  return absl::OkStatus();
}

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
    ASSIGN_OR_RETURN(const Allocation brief, Allocate(kDevice, bytes));
    RETURN_IF_ERROR(Free(brief));
  }
  RETURN_IF_ERROR(FillAll(t, buffers));
  ASSIGN_OR_RETURN(const Allocation last, Allocate(kDevice, 4 * kKiB));
  RETURN_IF_ERROR(Free(last));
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
  RETURN_IF_ERROR(FillAll(t, chunks));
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

SCENARIO("memcpy/stream_ordered_allocation",
         "Memory from hipMallocAsync is the stream's own from then until its hipFreeAsync.",
         .source = "hip_runtime_api.h: hipMallocAsync, hipFreeAsync") {
  if (t.properties().memoryPoolsSupported == 0) return Unsupported("the GPU has no memory pools");
  constexpr size_t kBlocks = 8;
  constexpr size_t kBytes = 4099;
  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(const Buffer sent, t.Filled(kPinned, kBlocks * kBytes, data));
  ASSIGN_OR_RETURN(const Buffer back, t.Poisoned(kPinned, kBlocks * kBytes, data));
  // Two blocks are live at a time, and each may be reused while its work is still queued.
  void* blocks[kBlocks] = {};
  for (size_t i = 0; i <= kBlocks; ++i) {
    if (i < kBlocks) {
      HIP_TRY(hipMallocAsync(&blocks[i], kBytes, t.stream()));
      HIP_TRY(hipMemcpyAsync(blocks[i], sent.data + i * kBytes, kBytes, hipMemcpyHostToDevice,
                             t.stream()));
    }
    if (i == 0) continue;
    HIP_TRY(hipMemcpyAsync(back.data + (i - 1) * kBytes, blocks[i - 1], kBytes,
                           hipMemcpyDeviceToHost, t.stream()));
    HIP_TRY(hipFreeAsync(blocks[i - 1], t.stream()));
  }
  HIP_TRY(hipStreamSynchronize(t.stream()));
  return t.ExpectHolds(back, data);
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
