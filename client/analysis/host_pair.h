#ifndef HIPVET_CLIENT_ANALYSIS_HOST_PAIR_H_
#define HIPVET_CLIENT_ANALYSIS_HOST_PAIR_H_

#include <string>
#include <vector>

#include "client/analysis/judged_host.h"

namespace hipvet {

// A host beside its earlier self, with their GPUs matched up.
class HostPair {
 public:
  static constexpr int kNoSlot = -1;

  // `before` is null if there is no baseline, or the host is not in it.
  HostPair(const JudgedHost& now, const JudgedHost* before);

  const JudgedHost& now() const { return now_; }
  const JudgedHost* before() const { return before_; }

  // The slot that this GPU had in the baseline, or kNoSlot.
  int SlotBefore(int slot) const { return slots_before_[slot]; }
  // What the baseline has for this case on this GPU.
  Outcomes OutcomesBefore(int slot, int id) const;
  // The GPUs that the baseline had, that were asked for, and that are gone.
  const std::vector<const v1::Device*>& lost_gpus() const { return lost_gpus_; }

 private:
  bool IsLost(const v1::Device& device) const;

  const JudgedHost& now_;
  const JudgedHost* before_;
  std::vector<int> slots_before_;
  std::vector<const v1::Device*> lost_gpus_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_HOST_PAIR_H_
