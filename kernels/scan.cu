#include "kernels/prelude.h"
#ifdef __HIPCC_RTC__
#include <hip/cooperative_groups/hip_scan.h>
#endif

namespace hipvet::kernels {

HIPVET_KERNEL void RecordScans(ScanRecord* records, u32 size, u32 salt) {
  u32 value = ThreadValue(RankInGrid(), salt);
  WithTile(size, [&](auto tile) {
    records[RankInGrid()] = {cg::inclusive_scan(tile, value, cg::plus<u32>()),
                             cg::exclusive_scan(tile, value, cg::plus<u32>())};
  });
}

}  // namespace hipvet::kernels
