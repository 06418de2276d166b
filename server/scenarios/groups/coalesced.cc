// Nothing promises who is in coalesced_threads(), so these check only that its members agree.
#include <map>

#include "server/scenarios/groups/records.h"

namespace hipvet {
namespace {

using kernels::CoalescedRecord;

struct Member {
  uint32_t thread;
  CoalescedRecord record;
};

// The groups that half the threads, diverging from the rest, say they were in. Members are in
// thread order.
absl::StatusOr<std::map<uint32_t, std::vector<Member>>> GroupsByLeader(Trial& t) {
  const Grid grid = {{2}, {256}};
  const uint32_t salt = t.Random();
  ASSIGN_OR_RETURN(
      const Buffer records,
      t.Filled(Memory::kMapped, Threads(grid) * sizeof(CoalescedRecord), t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(records));
  RETURN_IF_ERROR(
      t.Launch(kernels::kRecordCoalesced, grid, t.stream(), records.As<CoalescedRecord>(), salt));
  HIP_TRY(hipStreamSynchronize(t.stream()));
  std::map<uint32_t, std::vector<Member>> groups;
  for (uint32_t thread = 0; thread < Threads(grid); ++thread) {
    if (!kernels::Often(ThreadValue(thread, salt))) continue;
    const CoalescedRecord& record = model.As<CoalescedRecord>()[thread] =
        records.As<CoalescedRecord>()[thread];
    groups[record.leader].push_back({thread, record});
  }
  At("a thread that took the other branch");
  RETURN_IF_ERROR(t.ExpectMatches(records, model));
  return groups;
}

SCENARIO("groups/coalesced",
         "Under divergence, the members of a coalesced group agree on its size, their ranks and "
         "their shuffles.",
         .source = "amd_hip_cooperative_groups.h: coalesced_threads") {
  ASSIGN_OR_RETURN(const auto groups, GroupsByLeader(t));
  const uint32_t wave = t.properties().warpSize;
  for (const auto& [leader, members] : groups) {
    for (size_t rank = 0; rank < members.size(); ++rank) {
      const auto& [thread, record] = members[rank];
      At("thread=", thread);
      VERIFY(leader == members[0].thread && leader / wave == thread / wave,
             "rank 0 is not the group's first thread, in the same wave");
      VERIFY_EQ(record.size, members.size(), "size()");
      VERIFY_EQ(record.rank, rank, "thread_rank()");
      VERIFY_EQ(record.next, members[(rank + 1) % members.size()].thread,
                "the shuffle from the next rank");
    }
  }
  return absl::OkStatus();
}

SCENARIO("groups/coalesced_tiles",
         "Tiles of a coalesced group take its members in order, the last tile what is left.",
         .source = "amd_hip_cooperative_groups.h: tiled_partition") {
  if (t.properties().warpSize == 64)
    RETURN_IF_ERROR(t.Require(Capability::kCoalescedTilesInWave64));
  constexpr size_t kTile = kernels::kCoalescedTile;
  ASSIGN_OR_RETURN(const auto groups, GroupsByLeader(t));
  for (const auto& [leader, members] : groups) {
    for (size_t rank = 0; rank < members.size(); ++rank) {
      At("thread=", members[rank].thread);
      VERIFY_EQ(members[rank].record.tile_rank, rank % kTile, "the tile's thread_rank()");
      VERIFY_EQ(members[rank].record.tile_size,
                std::min(kTile, members.size() - rank / kTile * kTile), "the tile's size()");
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
