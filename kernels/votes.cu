#include "kernels/prelude.h"

namespace hipvet::kernels {

// Bit 0 of any_bits and all_bits is about Often, bit 1 about Seldom, and bit 2 about not Seldom.
HIPVET_KERNEL void RecordVotes(VoteRecord* records, u32 size, u32 salt) {
  const u32 value = ThreadValue(RankInGrid(), salt);
  WithTile(size, [&](auto tile) {
    VoteRecord record = {};
    record.ballot = tile.ballot(Often(value));
    record.match_any = tile.match_any(value % 4);
    int agreed = 0;
    record.match_all = tile.match_all(Seldom(value) ? 1U : 0U, agreed);
    const bool answers[] = {Often(value), Seldom(value), !Seldom(value)};
    for (u32 bit = 0; bit < 3; ++bit) {
      record.any_bits |= (tile.any(answers[bit]) != 0 ? 1U : 0U) << bit;
      record.all_bits |= (tile.all(answers[bit]) != 0 ? 1U : 0U) << bit;
    }
    record.all_bits |= (agreed != 0 ? 1U : 0U) << 3;
    records[RankInGrid()] = record;
  });
}

}  // namespace hipvet::kernels
