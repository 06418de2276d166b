// Tiles of every size up to the wave, and what their threads do together.
#include "server/scenarios/groups/records.h"

namespace hipvet {
namespace {

using kernels::Often;
using kernels::Seldom;

const Parameter<Grid> kBlock("block", {{"1d", WithWordEach({2}, {128})},
                                       {"2d", WithWordEach({2}, {16, 8})},
                                       {"3d", WithWordEach({2}, {4, 4, 8})}});

// One thread's view of its tile.
struct Tile {
  uint32_t thread, size, salt;

  uint32_t rank() const { return thread % size; }
  uint32_t ValueOf(uint32_t member) const { return ThreadValue(thread - rank() + member, salt); }

  // A bit for each member.
  template <typename Predicate>
  uint64_t Where(Predicate predicate) const {
    uint64_t members = 0;
    for (uint32_t member = 0; member < size; ++member)
      members |= uint64_t{predicate(ValueOf(member))} << member;
    return members;
  }
};

template <typename Record>
absl::Status VerifyEachSize(Trial& t, const kernels::Kernel<Record*, uint32_t, uint32_t>& kernel,
                            std::string_view fields, Record (*expected)(const Tile&),
                            Site site = Site::current()) {
  const Grid grid = t[kBlock];
  for (uint32_t size = 1; std::cmp_less_equal(size, t.properties().warpSize); size *= 2) {
    At("tile=", size);
    const uint32_t salt = t.Random();
    RETURN_IF_ERROR(VerifyRecords<Record>(
        t, Threads(grid), fields,
        [&](Record* records) { return t.Launch(kernel, grid, t.stream(), records, size, salt); },
        [&](uint32_t thread) { return expected({thread, size, salt}); }, site));
  }
  return absl::OkStatus();
}

constexpr uint32_t kBlockSize = 128;

kernels::TileRecord ExpectedTile(const Tile& tile) {
  return {tile.rank(),
          tile.size,
          tile.thread % kBlockSize / tile.size,
          kBlockSize / tile.size,
          tile.ValueOf(tile.size - 1 - tile.rank()),
          tile.rank(),
          tile.size,
          tile.thread % ((tile.size + 1) / 2)};
}

SCENARIO("groups/tiles",
         "Static and dynamic tiles know their size and ranks, can be split again, and their sync "
         "orders shared memory.",
         .source = "amd_hip_cooperative_groups.h: thread_block_tile, tiled_partition",
         .over = {kBlock}) {
  return VerifyEachSize(t, kernels::kRecordTiles,
                        "thread_rank size meta_group_rank meta_group_size after_sync "
                        "dynamic.thread_rank dynamic.size dynamic.half.thread_rank",
                        ExpectedTile);
}

SCENARIO("groups/nested_tiles", "A static tile of a static tile counts within its parent.",
         .source = "HIP 7.1 changelog: nested tile partitioning", .over = {kBlock},
         .needs = {Capability::kNestedTiles}) {
  using kernels::NestedRecord;
  const uint32_t salt = t.Random();
  return VerifyRecords<NestedRecord>(
      t, Threads(t[kBlock]), "thread_rank size meta_group_rank meta_group_size shfl",
      [&](NestedRecord* records) {
        return t.Launch(kernels::kRecordNestedTiles, t[kBlock], t.stream(), records, salt);
      },
      [&](uint32_t thread) -> NestedRecord {
        return {thread % 4, 4, thread % 16 / 4, 4, ThreadValue(thread / 4 * 4, salt)};
      });
}

// A thread whose source lies outside its tile keeps its own value.
kernels::ShuffleRecord ExpectedShuffles(const Tile& tile) {
  kernels::ShuffleRecord record = {};
  const uint32_t rank = tile.rank();
  for (uint32_t step = 0; step < tile.size; ++step) {
    record.indexed = Mix(record.indexed, tile.ValueOf((rank * 3 + step) % tile.size));
    record.down = Mix(record.down, tile.ValueOf(rank + step < tile.size ? rank + step : rank));
    record.up = Mix(record.up, tile.ValueOf(step <= rank ? rank - step : rank));
    record.butterfly = Mix(record.butterfly, tile.ValueOf(rank ^ step));
  }
  record.wide = Mix(tile.ValueOf(tile.size - 1), ~tile.ValueOf(tile.size - 1));
  record.real = tile.ValueOf(tile.size / 2);
  return record;
}

SCENARIO("groups/shuffles",
         "Each kind of shuffle brings each thread the value of the right member of its tile, at "
         "every distance.",
         .source = "amd_hip_cooperative_groups.h: shfl, shfl_down, shfl_up, shfl_xor",
         .over = {kBlock}) {
  return VerifyEachSize(t, kernels::kRecordShuffles,
                        "shfl shfl_down shfl_up shfl_xor shfl<uint64> shfl<double>",
                        ExpectedShuffles);
}

kernels::VoteRecord ExpectedVotes(const Tile& tile) {
  const uint64_t everyone = tile.Where([](uint32_t) { return true; });
  const uint64_t seldom = tile.Where(Seldom);
  const bool agreed = seldom == 0 || seldom == everyone;
  kernels::VoteRecord record = {.ballot = tile.Where(Often),
                                .match_any = tile.Where([&](uint32_t value) {
                                  return value % 4 == tile.ValueOf(tile.rank()) % 4;
                                }),
                                .match_all = agreed ? everyone : 0,
                                .all_bits = agreed ? 8U : 0U};
  const uint64_t answers[] = {record.ballot, seldom, everyone & ~seldom};
  for (uint32_t bit = 0; bit < 3; ++bit) {
    record.any_bits |= uint32_t{answers[bit] != 0} << bit;
    record.all_bits |= uint32_t{answers[bit] == everyone} << bit;
  }
  return record;
}

SCENARIO("groups/votes",
         "Votes and matches count the members of the tile, by their rank in it, and nobody else.",
         .source = "amd_hip_cooperative_groups.h: ballot, any, all, match_any, match_all",
         .over = {kBlock}, .needs = {Capability::kGroupVotes}) {
  return VerifyEachSize(t, kernels::kRecordVotes,
                        "ballot ballot match_any match_any match_all match_all any all",
                        ExpectedVotes);
}

kernels::ReduceRecord ExpectedReductions(const Tile& tile) {
  kernels::ReduceRecord record = {};
  for (uint32_t member = 0; member < tile.size; ++member) {
    const uint32_t value = tile.ValueOf(member);
    record = {record.sum + value, std::max(record.largest, value), record.parity ^ value,
              record.real_sum + value % 1024};
  }
  return record;
}

SCENARIO("groups/reduce", "reduce gives every member the sum, maximum or parity of its tile.",
         .source = "amd_hip_cooperative_groups_reduce.h: reduce", .over = {kBlock}) {
  // First, so that a release without reduce says that rather than citing a defect in it.
  RETURN_IF_ERROR(t.On(t.gpu()).Module(kernels::Program::kReduce).status());
  if (t[kBlock].threads.y > 1) RETURN_IF_ERROR(t.Require(Capability::kReduceInAnyBlock));
  return VerifyEachSize(t, kernels::kRecordReductions, "plus greater bit_xor plus<float>",
                        ExpectedReductions);
}

kernels::ScanRecord ExpectedScans(const Tile& tile) {
  uint32_t before = 0;
  for (uint32_t member = 0; member < tile.rank(); ++member) before += tile.ValueOf(member);
  return {before + tile.ValueOf(tile.rank()), before};
}

SCENARIO(
    "groups/scan",
    "A scan gives each member the sum of the members before it, with or without its own value.",
    .source = "amd_hip_cooperative_groups_scan.h: inclusive_scan, exclusive_scan",
    .over = {kBlock}) {
  return VerifyEachSize(t, kernels::kRecordScans, "inclusive_scan exclusive_scan", ExpectedScans);
}

}  // namespace
}  // namespace hipvet
