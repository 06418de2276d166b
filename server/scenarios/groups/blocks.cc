// Thread blocks, and grids of them.
#include "server/harness/stopwatch.h"
#include "server/harness/streams.h"
#include "server/scenarios/groups/records.h"

namespace hipvet {
namespace {

using kernels::BlockRecord;
using kernels::GridRecord;

dim3 IndexIn(const dim3& size, uint32_t rank) {
  return {rank % size.x, rank / size.x % size.y, rank / size.x / size.y};
}

// Each round, value i takes in value (count - 1 - i).
void Exchange(std::span<uint32_t> values) {
  const std::vector<uint32_t> before(values.rbegin(), values.rend());
  for (size_t i = 0; i < values.size(); ++i) values[i] = Mix(values[i], before[i]);
}

const Parameter<Grid> kShape("shape", {{"one_thread", WithWordEach({2}, {1})},
                                       {"1d", WithWordEach({3}, {200})},
                                       {"2d", WithWordEach({2, 3}, {17, 9})},
                                       {"3d", WithWordEach({2, 2, 2}, {7, 5, 4})},
                                       {"largest", WithWordEach({2}, {1024})}});

SCENARIO("groups/block",
         "A thread block knows its size, ranks and indices, and its sync orders shared memory "
         "between waves.",
         .source = "amd_hip_cooperative_groups.h: thread_block", .over = {kShape}) {
  const Grid grid = t[kShape];
  const uint32_t size = Count(grid.threads);
  const uint32_t salt = t.Random();
  std::vector<uint32_t> values(Threads(grid));
  for (uint32_t thread = 0; thread < values.size(); ++thread)
    values[thread] = ThreadValue(thread, salt);
  for (uint32_t first = 0; first < values.size(); first += size) {
    for (uint32_t round = 0; round < kernels::kBlockExchanges; ++round)
      Exchange({&values[first], size});
  }
  return VerifyRecords<BlockRecord>(
      t, Threads(grid),
      "thread_rank size thread_index.x thread_index.y thread_index.z group_index.x group_index.y "
      "group_index.z warpSize after_sync",
      [&](BlockRecord* records) {
        return t.Launch(kernels::kRecordBlock, grid, t.stream(), records, salt);
      },
      [&](uint32_t thread) -> BlockRecord {
        const dim3 own = IndexIn(grid.threads, thread % size);
        const dim3 block = IndexIn(grid.blocks, thread / size);
        return {thread % size, size,    own.x,
                own.y,         own.z,   block.x,
                block.y,       block.z, static_cast<uint32_t>(t.properties().warpSize),
                values[thread]};
      });
}

using GridKernel = std::remove_const_t<decltype(kernels::kRecordGrid)>;

constexpr uint32_t kGridBlock = 128;

absl::Status RequireCooperativeLaunch(const Trial& t) {
  return t.properties().cooperativeLaunch != 0 ? absl::OkStatus()
                                               : Unsupported(kNoCooperativeLaunch);
}

// The most blocks that the runtime says can be resident at once.
absl::StatusOr<uint32_t> MostBlocks(const Trial& t, const GridKernel& kernel) {
  RETURN_IF_ERROR(RequireCooperativeLaunch(t));
  ASSIGN_OR_RETURN(hipFunction_t function, t.On(t.gpu()).Function(kernel));
  int each = 0;
  HIP_TRY(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&each, function, kGridBlock, 0));
  VERIFY(each > 0, "the runtime says that no block of the kernel fits on a multiprocessor");
  return each * t.properties().multiProcessorCount;
}

// Returns how long the launch took.
absl::StatusOr<double> SyncGrid(Trial& t, const GridKernel& kernel, dim3 blocks, dim3 block,
                                uint32_t rounds, hipStream_t stream) {
  RETURN_IF_ERROR(RequireCooperativeLaunch(t));
  const Grid grid = {blocks, block, 0, /*cooperative=*/true};
  const uint32_t threads = Threads(grid);
  const uint32_t live = &kernel == &kernels::kRecordHeavyGrid ? kernels::kHeavyRegisters : 1;
  const uint32_t salt = t.Random();
  ASSIGN_OR_RETURN(const Buffer board,
                   t.Filled(Memory::kDevice, threads * sizeof(uint32_t), t.NewPattern()));
  double seconds = 0;
  RETURN_IF_ERROR(VerifyRecords<GridRecord>(
      t, threads, "thread_rank size is_valid after_sync",
      [&](GridRecord* records) -> absl::Status {
        const Stopwatch stopwatch;
        RETURN_IF_ERROR(
            t.Launch(kernel, grid, stream, records, board.As<uint32_t>(), rounds, salt));
        HIP_TRY(hipStreamSynchronize(stream));
        seconds = stopwatch.Seconds();
        return absl::OkStatus();
      },
      [&](uint32_t thread) -> GridRecord {
        uint32_t folded = 0;
        for (uint32_t i = 0; i < live; ++i) {
          // A thread's first value and its partner's depend only on each other.
          uint32_t own = ThreadValue(thread, salt);
          uint32_t theirs = ThreadValue(threads - 1 - thread, salt);
          uint32_t value = ThreadValue(thread, salt + i);
          for (uint32_t round = 0; round < rounds; ++round) {
            value = Mix(value, theirs);
            std::tie(own, theirs) = std::pair(Mix(own, theirs), Mix(theirs, own));
          }
          folded = Mix(folded, value);
        }
        return {thread, threads, 1, folded};
      }));
  return seconds;
}

constexpr std::string_view kGridSource =
    "amd_hip_cooperative_groups.h: grid_group; hip_runtime_api.h: "
    "hipModuleLaunchCooperativeKernel";

const Parameter<StreamKind> kStream =
    StreamParameter({StreamKind::kNull, StreamKind::kNonBlocking});

SCENARIO("groups/grid",
         "In a cooperative launch the grid knows its size and ranks, and its sync orders memory "
         "between blocks.",
         .source = kGridSource, .over = {kStream}) {
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[kStream]));
  At("blocks=4");
  RETURN_IF_ERROR(SyncGrid(t, kernels::kRecordGrid, {4}, {kGridBlock}, 3, stream).status());
  At("blocks=1x2x2");
  return SyncGrid(t, kernels::kRecordGrid, {1, 2, 2}, {8, 4, 3}, 3, stream).status();
}

SCENARIO("groups/grid_latency",
         "Hundreds of grid syncs over every multiprocessor are right at full speed.",
         .source = kGridSource, .scope = Scope::kGpuAlone, .suite = Suite::kStandard,
         .measurement = true) {
  constexpr uint32_t kRounds = 100;
  const dim3 blocks = {static_cast<uint32_t>(t.properties().multiProcessorCount)};
  std::vector<double> samples;
  for (int sample = 0; sample < 7; ++sample) {
    ASSIGN_OR_RETURN(const double seconds,
                     SyncGrid(t, kernels::kRecordGrid, blocks, {kGridBlock}, kRounds, t.stream()));
    samples.push_back(seconds * 1e6 / (2 * kRounds));
  }
  t.Observe("sync", samples, "us", Better::kLower);
  return absl::OkStatus();
}

const Parameter<const GridKernel*> kRegisters("registers", {{"few", &kernels::kRecordGrid},
                                                            {"many", &kernels::kRecordHeavyGrid}});

SCENARIO("groups/grid_at_limit",
         "The largest cooperative grid that the runtime advertises can sync. This can hang a "
         "healthy GPU, so it runs only when named.",
         .source =
             "hip_runtime_api.h: hipModuleOccupancyMaxActiveBlocksPerMultiprocessor; "
             "ROCm/rocm-systems#10618",
         .over = {kRegisters}, .suite = Suite::kNone) {
  ASSIGN_OR_RETURN(const uint32_t blocks, MostBlocks(t, *t[kRegisters]));
  return SyncGrid(t, *t[kRegisters], {blocks}, {kGridBlock}, 3, t.stream()).status();
}

SCENARIO("groups/grid_too_large", "A cooperative grid that cannot be resident at once is refused.",
         .source = "hip_runtime_api.h: hipModuleLaunchCooperativeKernel") {
  // Well past the limit, which some GPUs count by pairs of multiprocessors.
  ASSIGN_OR_RETURN(const uint32_t most, MostBlocks(t, kernels::kRecordGrid));
  const uint32_t blocks = 4 * most + 1;
  // This kernel has no sync, so it would end even if it were wrongly run.
  ASSIGN_OR_RETURN(hipFunction_t stamp, t.On(t.gpu()).Function(kernels::kStamp));
  ASSIGN_OR_RETURN(const Buffer word, t.Filled(Memory::kDevice, sizeof(uint32_t), t.NewPattern()));
  uint8_t* to = word.data;
  uint32_t value = t.Random();
  void* arguments[] = {static_cast<void*>(&to), &value};
  HIP_VERIFY(hipModuleLaunchCooperativeKernel(stamp, blocks, 1, 1, kGridBlock, 1, 1, 0, t.stream(),
                                              arguments),
             hipErrorCooperativeLaunchTooLarge);
  HIP_TRY(hipStreamSynchronize(t.stream()));
  return t.ExpectHolds(word, word.background);
}

}  // namespace
}  // namespace hipvet
