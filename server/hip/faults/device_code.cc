// Faults inside cooperative groups. No table reaches those, so only the simulator has them.
#include "server/hip/faults/fault.h"
#include "server/hip/simulated/defect.h"

namespace hipvet::faults {
namespace {

using enum simulated::Defect;

#define DEVICE_FAULT(name, defect, description)                          \
  FAULT(name, description, .simulator_only = true) {                     \
    api.hipvetSimulateDefect(static_cast<int>(defect), [] { Fires(); }); \
  }

DEVICE_FAULT("block_sync_within_wave", kBlockSyncStaysInWave,
             "A block's sync waits only for the thread's own wave.")
DEVICE_FAULT("block_rank_ignores_z", kBlockRankIgnoresZ, "thread_rank() of a block ignores z.")
DEVICE_FAULT("tile_sync_does_not_wait", kTileSyncDoesNotWait,
             "A tile of 8 does not wait in sync().")
DEVICE_FAULT("meta_rank_per_wave", kMetaRankRestartsEachWave,
             "meta_group_rank() starts again in each wave.")
DEVICE_FAULT("nested_tile_counts_in_block", kNestedMetaSizeFromBlock,
             "A nested tile counts within the block, not its parent.")
DEVICE_FAULT("shuffle_down_wraps", kShuffleDownWraps, "shfl_down wraps around in tiles of 16.")
DEVICE_FAULT("shuffle_loses_high_word", kShuffleLosesHighWord,
             "A 64-bit shuffle loses its upper half.")
DEVICE_FAULT("ballot_loses_top_lane", kBallotLosesTopLane,
             "ballot leaves out the last lane of a tile of 32 or more.")
DEVICE_FAULT("match_ignores_low_bit", kMatchIgnoresLowBit,
             "match_any sets the low bit of the caller's value.")
DEVICE_FAULT("coalesced_rank_is_lane", kCoalescedRankIsLane,
             "A coalesced group gives the lane as the rank.")
DEVICE_FAULT("coalesced_tile_never_short", kCoalescedTileNeverShort,
             "The last tile of a coalesced group claims to be full.")
DEVICE_FAULT("reduce_skips_last_lane", kReduceSkipsLastLane,
             "reduce leaves out the last lane of a tile of 32.")
DEVICE_FAULT("reduce_assumes_one_dimension", kReduceAssumesOneDimension,
             "reduce is wrong in 2D and 3D blocks.")
DEVICE_FAULT("scan_restarts", kScanRestartsAtSixteen, "exclusive_scan starts again at rank 16.")
DEVICE_FAULT("async_copy_drops_tail", kAsyncCopyDropsTail,
             "memcpy_async copies only whole 16-byte units.")
DEVICE_FAULT("async_copy_aligns_source", kAsyncCopyAlignsSource,
             "memcpy_async rounds down a source that is 3 past a word.")
DEVICE_FAULT("async_copy_takes_larger_layout", kAsyncCopyTakesLargerLayout,
             "memcpy_async copies the larger of its two layouts.")
DEVICE_FAULT("grid_sync_within_block", kGridSyncStaysInBlock,
             "A grid's sync waits only for the thread's own block.")

}  // namespace
}  // namespace hipvet::faults
