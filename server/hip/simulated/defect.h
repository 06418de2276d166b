#ifndef HIPVET_SERVER_HIP_SIMULATED_DEFECT_H_
#define HIPVET_SERVER_HIP_SIMULATED_DEFECT_H_

namespace hipvet::simulated {

// Faults inside device code, which wrapping the function table cannot reach.
enum class Defect {
  kNone,
  kBlockSyncStaysInWave,
  kBlockRankIgnoresZ,
  kTileSyncDoesNotWait,
  kMetaRankRestartsEachWave,
  kNestedMetaSizeFromBlock,
  kShuffleDownWraps,
  kShuffleLosesHighWord,
  kBallotLosesTopLane,
  kMatchIgnoresLowBit,
  kCoalescedRankIsLane,
  kCoalescedTileNeverShort,
  kReduceSkipsLastLane,
  kReduceAssumesOneDimension,
  kScanRestartsAtSixteen,
  kAsyncCopyDropsTail,
  kAsyncCopyAlignsSource,
  kAsyncCopyTakesLargerLayout,
  kGridSyncStaysInBlock,
};

}  // namespace hipvet::simulated

#endif  // HIPVET_SERVER_HIP_SIMULATED_DEFECT_H_
