#include "kernels/prelude.h"
#ifdef __HIPCC_RTC__
#include <hip/cooperative_groups/hip_reduce.h>
#endif

namespace hipvet::kernels {

HIPVET_KERNEL void RecordReductions(ReduceRecord* records, u32 size, u32 salt) {
  u32 value = ThreadValue(RankInGrid(), salt);
  float real = static_cast<float>(value % 1024);  // Small, so that sums are exact in any order.
  WithTile(size, [&](auto tile) {
    records[RankInGrid()] = {cg::reduce(tile, value, cg::plus<u32>()),
                             cg::reduce(tile, value, cg::greater<u32>()),
                             cg::reduce(tile, value, cg::bit_xor<u32>()),
                             static_cast<u32>(cg::reduce(tile, real, cg::plus<float>()))};
  });
}

}  // namespace hipvet::kernels
