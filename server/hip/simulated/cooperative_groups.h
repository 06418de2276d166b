// As much of cooperative groups as hipvet's kernels use, with the defects that can be injected and
// those that real releases have.
#ifndef HIPVET_SERVER_HIP_SIMULATED_COOPERATIVE_GROUPS_H_
#define HIPVET_SERVER_HIP_SIMULATED_COOPERATIVE_GROUPS_H_

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "server/hip/simulated/grid.h"
#include "server/hip/simulated/machine.h"

// NOLINTBEGIN(readability-identifier-naming): the names are HIP's.
namespace hipvet::simulated::cooperative_groups {

using enum Defect;

inline uint32_t Lane() { return this_thread.rank % TheMachine().wave_size; }
inline uint64_t LowBits(uint32_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

// Tiles and coalesced groups are both a set of lanes of one wave.
class thread_group {
 public:
  thread_group(uint64_t lanes, uint32_t meta_rank, uint32_t meta_size)
      : lanes_(lanes), meta_rank_(meta_rank), meta_size_(meta_size) {}

  uint32_t size() const { return std::popcount(lanes_); }
  uint32_t thread_rank() const { return std::popcount(lanes_ & LowBits(Lane())); }
  uint32_t meta_group_size() const { return meta_size_; }
  uint32_t meta_group_rank() const {
    const uint32_t in_wave = TheMachine().wave_size / size();
    return meta_rank_ >= in_wave && Acts(kMetaRankRestartsEachWave) ? meta_rank_ % in_wave
                                                                    : meta_rank_;
  }

  void sync() const {
    if (size() == 8 && Acts(kTileSyncDoesNotWait)) return;
    Gather(lanes_, 0);
  }

  template <typename T>
  T shfl(T value, uint32_t rank) const {
    const T found = Values(value)[rank % size()];
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      if (Acts(kShuffleLosesHighWord)) return static_cast<uint32_t>(found);
    }
    return found;
  }
  template <typename T>
  T shfl_down(T value, uint32_t distance) const {
    const uint32_t source = thread_rank() + distance;
    const bool inside = source < size() || (size() == 16 && Acts(kShuffleDownWraps));
    return shfl(value, inside ? source : thread_rank());
  }
  template <typename T>
  T shfl_up(T value, uint32_t distance) const {
    return shfl(value, distance <= thread_rank() ? thread_rank() - distance : thread_rank());
  }
  template <typename T>
  T shfl_xor(T value, uint32_t mask) const {
    return shfl(value, thread_rank() ^ mask);
  }

  uint64_t ballot(bool yes) const {
    const uint64_t votes = Matching<uint32_t>(yes, 1);
    return size() >= 32 && Acts(kBallotLosesTopLane) ? votes & LowBits(size() - 1) : votes;
  }
  int any(bool yes) const { return Matching<uint32_t>(yes, 1) != 0; }
  int all(bool yes) const { return Matching<uint32_t>(yes, 0) == 0; }
  uint64_t match_any(uint32_t value) const {
    if (Acts(kMatchIgnoresLowBit)) value |= 1;
    return Matching(value, value);
  }
  uint64_t match_all(uint32_t value, int& agreed) const {
    agreed = Matching(value, value) == LowBits(size());
    return agreed != 0 ? LowBits(size()) : 0;
  }

  // Every member's value, by rank.
  template <typename T>
  std::array<T, 64> Values(T value) const {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    const LaneValues& by_lane = Gather(lanes_, bits);
    std::array<T, 64> by_rank;
    T* next = by_rank.data();
    for (uint64_t rest = lanes_; rest != 0; rest &= rest - 1) {
      std::memcpy(next++, &by_lane[std::countr_zero(rest)], sizeof value);
    }
    return by_rank;
  }

  thread_group Partition(uint32_t tile_size) const {
    const uint32_t tile = thread_rank() / tile_size;
    uint64_t lanes = 0;
    uint32_t rank = 0;
    for (uint64_t rest = lanes_; rest != 0; rest &= rest - 1) {
      if (rank++ / tile_size == tile) lanes |= uint64_t{1} << std::countr_zero(rest);
    }
    return {lanes, tile, (size() + tile_size - 1) / tile_size};
  }

 protected:
  uint64_t lanes_;

 private:
  template <typename T>
  uint64_t Matching(T value, T wanted) const {
    const std::array<T, 64> values = Values(value);
    uint64_t ranks = 0;
    for (uint32_t rank = 0; rank < size(); ++rank)
      ranks |= uint64_t{values[rank] == wanted} << rank;
    return ranks;
  }

  uint32_t meta_rank_, meta_size_;
};

class coalesced_group : public thread_group {
 public:
  coalesced_group(const thread_group& lanes, bool is_tile)
      : thread_group(lanes), is_tile_(is_tile) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): so do HIP's own groups.
  uint32_t thread_rank() const {
    const bool header_defect = is_tile_ && Lane() >= 32 && TheMachine().version < HipVersion(7, 0);
    return header_defect || (!is_tile_ && Acts(kCoalescedRankIsLane)) ? Lane()
                                                                      : thread_group::thread_rank();
  }
  uint32_t size() const {
    return is_tile_ && Acts(kCoalescedTileNeverShort) ? 4 : thread_group::size();
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool is_tile_;
};

struct thread_block {
  static uint32_t size() { return Count(this_thread.block_size); }
  static dim3 thread_index() { return this_thread.index; }
  static dim3 group_index() { return this_thread.block_index; }
  static uint32_t thread_rank() {
    const uint32_t plane = this_thread.block_size.x * this_thread.block_size.y;
    return this_thread.index.z > 0 && Acts(kBlockRankIgnoresZ) ? this_thread.rank % plane
                                                               : this_thread.rank;
  }
  static void sync() {
    const uint32_t wave = TheMachine().wave_size;
    if (size() <= wave || !Acts(kBlockSyncStaysInWave)) return SyncBlock();
    // Later waves fall behind, as they may on a GPU.
    for (uint32_t turn = 0; turn <= this_thread.rank / wave; ++turn) {
      Gather(LowBits(std::min(wave, size() - this_thread.rank / wave * wave)), 0);
    }
  }
  static thread_group Partition(uint32_t tile_size) {
    return {LowBits(tile_size) << (Lane() / tile_size * tile_size), this_thread.rank / tile_size,
            size() / tile_size};
  }
};

struct grid_group {
  static uint32_t size() { return Count(this_thread.grid_size) * thread_block::size(); }
  static bool is_valid() { return this_thread.together == Together::kGrid; }
  static uint32_t BlockRank() {
    const dim3& index = this_thread.block_index;
    return (index.z * this_thread.grid_size.y + index.y) * this_thread.grid_size.x + index.x;
  }
  static uint32_t thread_rank() { return BlockRank() * thread_block::size() + this_thread.rank; }
  static void sync() {
    if (!Acts(kGridSyncStaysInBlock)) return SyncGrid();
    for (uint32_t turn = 0; turn <= BlockRank(); ++turn) SyncBlock();
  }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline coalesced_group coalesced_threads() { return {{ActiveLanes(), 0, 1}, false}; }

template <typename Parent>
thread_group tiled_partition(const Parent& parent, uint32_t size) {
  return parent.Partition(size);
}

inline coalesced_group tiled_partition(const coalesced_group& parent, uint32_t size) {
  return {parent.Partition(size), true};
}

template <uint32_t kSize>
thread_group tiled_partition(const thread_block& /*parent*/) {
  return thread_block::Partition(kSize);
}

template <uint32_t kSize>
thread_group tiled_partition(const thread_group& parent) {
  return Acts(kNestedMetaSizeFromBlock) ? thread_block::Partition(kSize) : parent.Partition(kSize);
}

using std::bit_xor;
using std::plus;
template <typename T>
struct greater {
  T operator()(T a, T b) const { return std::max(a, b); }
};

// Of the values of ranks `first` up to `end`.
template <typename T, typename Operation>
T Fold(const std::array<T, 64>& values, uint32_t first, uint32_t end, Operation operation) {
  T result = first < end ? values[first] : T{};
  for (uint32_t rank = first + 1; rank < end; ++rank) result = operation(result, values[rank]);
  return result;
}

template <typename T, typename Operation>
T reduce(const thread_group& group, T value, Operation operation) {
  uint32_t end = group.size();
  if (end == 32 && Acts(kReduceSkipsLastLane)) --end;
  const dim3& block = this_thread.block_size;
  if (block.y * block.z > 1 &&
      (TheMachine().version < HipVersion(7, 15) || Acts(kReduceAssumesOneDimension))) {
    end = std::min(end, block.x);
  }
  return Fold(group.Values(value), 0, end, operation);
}

template <typename T, typename Operation>
T exclusive_scan(const thread_group& group, T value, Operation operation) {
  const uint32_t rank = group.thread_rank();
  return Fold(group.Values(value), rank >= 16 && Acts(kScanRestartsAtSixteen) ? 16 : 0, rank,
              operation);
}

template <typename T, typename Operation>
T inclusive_scan(const thread_group& group, T value, Operation operation) {
  return Fold(group.Values(value), 0, group.thread_rank() + 1, operation);
}

// Each thread copies its share, so the whole has landed only after the group has synchronised.
template <typename T>
void memcpy_async(const thread_block& /*group*/, T* to, const T* from, size_t bytes) {
  const auto* source = reinterpret_cast<const uint8_t*>(from);
  if (bytes % 16 != 0 && Acts(kAsyncCopyDropsTail)) bytes -= bytes % 16;
  const size_t misalignment = reinterpret_cast<uintptr_t>(from) % 4;
  if (misalignment == 3 && Acts(kAsyncCopyAlignsSource)) source -= misalignment;
  for (size_t i = this_thread.rank; i < bytes; i += thread_block::size()) {
    reinterpret_cast<uint8_t*>(to)[i] = source[i];
  }
}

template <typename T>
void memcpy_async(const thread_block& group, T* to, uint32_t room, const T* from, uint32_t count) {
  const bool larger = room > count && Acts(kAsyncCopyTakesLargerLayout);
  memcpy_async(group, to, from, (larger ? room : std::min(room, count)) * sizeof(T));
}

}  // namespace hipvet::simulated::cooperative_groups
// NOLINTEND(readability-identifier-naming)

#endif  // HIPVET_SERVER_HIP_SIMULATED_COOPERATIVE_GROUPS_H_
