#include "kernels/prelude.h"

namespace hipvet::kernels {

// Tiles of 4, within tiles of 16, within tiles of 32.
HIPVET_KERNEL void RecordNestedTiles(NestedRecord* records, u32 salt) {
  const auto outer = cg::tiled_partition<32>(cg::this_thread_block());
  const auto middle = cg::tiled_partition<16>(outer);
  const auto inner = cg::tiled_partition<4>(middle);
  records[RankInGrid()] = {static_cast<u32>(inner.thread_rank()), static_cast<u32>(inner.size()),
                           static_cast<u32>(inner.meta_group_rank()),
                           static_cast<u32>(inner.meta_group_size()),
                           inner.shfl(ThreadValue(RankInGrid(), salt), 0)};
}

}  // namespace hipvet::kernels
