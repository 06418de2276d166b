// The cooperative groups that every release has. Threads only record; the host judges.
#include "kernels/prelude.h"

namespace hipvet::kernels {

// Needs a word of shared memory a thread.
HIPVET_KERNEL void RecordBlock(BlockRecord* records, u32 salt) {
  const cg::thread_block block = cg::this_thread_block();
  u32* shared = SharedMemory<u32>();
  const u32 rank = RankInBlock();
  const u32 last = blockDim.x * blockDim.y * blockDim.z - 1;
  u32 value = ThreadValue(RankInGrid(), salt);
  for (u32 round = 0; round < kBlockExchanges; ++round) {
    shared[rank] = value;
    block.sync();
    value = Mix(value, shared[last - rank]);  // From the farthest wave.
    block.sync();
  }
  const dim3 thread = block.thread_index();
  const dim3 group = block.group_index();
  records[RankInGrid()] = {block.thread_rank(),
                           block.size(),
                           thread.x,
                           thread.y,
                           thread.z,
                           group.x,
                           group.y,
                           group.z,
                           static_cast<u32>(warpSize),
                           value};
}

// Needs a word of shared memory a thread.
HIPVET_KERNEL void RecordTiles(TileRecord* records, u32 size, u32 salt) {
  TileRecord& record = records[RankInGrid()];
  WithTile(size, [&](auto tile) {
    record.rank = tile.thread_rank();
    record.size = tile.size();
    record.meta_rank = tile.meta_group_rank();
    record.meta_size = tile.meta_group_size();
    volatile u32* shared = SharedMemory<u32>();
    shared[RankInBlock()] = ThreadValue(RankInGrid(), salt);
    tile.sync();
    record.exchanged = shared[RankInBlock() ^ (size - 1)];
  });
  const cg::thread_group dynamic = cg::tiled_partition(cg::this_thread_block(), size);
  record.dynamic_rank = dynamic.thread_rank();
  record.dynamic_size = dynamic.size();
  record.dynamic_half_rank = cg::tiled_partition(dynamic, (size + 1) / 2).thread_rank();
}

// Folds the answers for every distance, so that one wrong lane or distance changes the record.
HIPVET_KERNEL void RecordShuffles(ShuffleRecord* records, u32 size, u32 salt) {
  const u32 value = ThreadValue(RankInGrid(), salt);
  WithTile(size, [&](auto tile) {
    ShuffleRecord record = {};
    for (u32 step = 0; step < size; ++step) {
      record.indexed = Mix(record.indexed, tile.shfl(value, (RankInBlock() * 3 + step) % size));
      record.down = Mix(record.down, tile.shfl_down(value, step));
      record.up = Mix(record.up, tile.shfl_up(value, step));
      record.butterfly = Mix(record.butterfly, tile.shfl_xor(value, step));
    }
    const u64 wide = tile.shfl(static_cast<u64>(value) << 32 | ~value, size - 1);
    record.wide = Mix(static_cast<u32>(wide >> 32), static_cast<u32>(wide));
    record.real = static_cast<u32>(tile.shfl(static_cast<double>(value), size / 2));
    records[RankInGrid()] = record;
  });
}

// Only threads whose value is Often take part.
HIPVET_KERNEL void RecordCoalesced(CoalescedRecord* records, u32 salt) {
  const u32 thread = RankInGrid();
  if (!Often(ThreadValue(thread, salt))) return;
  const cg::coalesced_group group = cg::coalesced_threads();
  const u32 rank = group.thread_rank();
  const u32 size = group.size();
  const u32 leader = group.shfl(thread, 0);
  const u32 next = group.shfl(thread, (rank + 1) % size);
  const cg::coalesced_group tile = cg::tiled_partition(group, kCoalescedTile);
  records[thread] = {rank, size, leader, next, tile.thread_rank(), tile.size()};
}

// Each round every thread publishes a value, and takes in the one from the grid's other end.
// kLive values stay in registers throughout.
template <u32 kLive>
__device__ void ExchangeAcrossGrid(GridRecord* records, u32* board, u32 rounds, u32 salt) {
  const cg::grid_group grid = cg::this_grid();
  const u32 rank = RankInGrid();
  const u32 last = gridDim.x * gridDim.y * gridDim.z * blockDim.x * blockDim.y * blockDim.z - 1;
  u32 values[kLive];
  for (u32 i = 0; i < kLive; ++i) values[i] = ThreadValue(rank, salt + i);
  for (u32 round = 0; round < rounds; ++round) {
    board[rank] = values[0];
    grid.sync();
    const u32 theirs = board[last - rank];
    for (u32& value : values) value = Mix(value, theirs);
    grid.sync();
  }
  u32 folded = 0;
  for (const u32 value : values) folded = Mix(folded, value);
  records[rank] = {static_cast<u32>(grid.thread_rank()), static_cast<u32>(grid.size()),
                   grid.is_valid() ? 1U : 0U, folded};
}

HIPVET_KERNEL void RecordGrid(GridRecord* records, u32* board, u32 rounds, u32 salt) {
  ExchangeAcrossGrid<1>(records, board, rounds, salt);
}

HIPVET_KERNEL void RecordHeavyGrid(GridRecord* records, u32* board, u32 rounds, u32 salt) {
  ExchangeAcrossGrid<kHeavyRegisters>(records, board, rounds, salt);
}

}  // namespace hipvet::kernels
