#ifndef HIPVET_CLIENT_ANALYSIS_JUDGED_HOST_H_
#define HIPVET_CLIENT_ANALYSIS_JUDGED_HOST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/analysis/case_table.h"
#include "client/analysis/facts.h"
#include "hipvet/v1/run.pb.h"

namespace hipvet {

// An outcome from a later release reads as an error.
v1::Outcome KnownOutcome(const v1::Result& result);

// The outcomes that one case had on one GPU, over all attempts.
class Outcomes {
 public:
  void Add(v1::Outcome outcome) { bits_ |= 1 << outcome; }
  void Add(Outcomes other) { bits_ |= other.bits_; }

  bool Has(v1::Outcome outcome) const { return (bits_ >> outcome & 1) != 0; }
  bool empty() const { return bits_ == 0; }
  bool failed() const {
    return Has(v1::OUTCOME_FAIL) || Has(v1::OUTCOME_CRASH) || Has(v1::OUTCOME_TIMEOUT);
  }
  bool passed() const { return Has(v1::OUTCOME_PASS) && !failed(); }
  bool unjudged() const { return Has(v1::OUTCOME_ERROR) || Has(v1::OUTCOME_NOT_RUN); }
  // A pass outranks unsupported, since something was shown.
  v1::Outcome worst() const;

  bool operator==(const Outcomes&) const = default;

 private:
  uint8_t bits_ = 0;
};

// One host's record, with its verdict and its outcomes laid out by GPU and case.
class JudgedHost {
 public:
  static constexpr int kNoWaiver = -1;
  // A slot is a GPU that has results. This one has those that name no GPU.
  static constexpr int kWholeHost = 0;

  JudgedHost(const v1::Run& run, const CaseTable& cases, const v1::HostRecord& record);

  const v1::HostRecord& record() const { return record_; }
  // The job's own, which in a merged run may differ from the run's.
  const v1::JobSpec& spec() const { return spec_; }
  const Facts& facts() const { return facts_; }
  const v1::Counts& counts() const { return counts_; }
  uint64_t waived() const { return waived_; }
  v1::Verdict verdict() const { return verdict_; }
  // Why it is not conformant.
  const std::string& reason() const { return reason_; }
  // The record's, and those that follow from it.
  const std::vector<v1::Finding>& findings() const { return findings_; }
  // Whether any case passed or failed.
  bool has_results() const;

  int slots() const { return static_cast<int>(slots_.size()); }
  int SlotOf(const v1::Result& result) const;
  int SlotOf(uint32_t ordinal) const;  // kWholeHost if it has no results.
  const v1::Device& device(int slot) const { return slots_[slot].device; }
  // The PCI address, or the ordinal where that would be ambiguous. Empty for kWholeHost.
  std::string GpuName(int slot) const;

  Outcomes outcomes(int slot, int id) const { return slots_[slot].outcomes[id]; }
  Outcomes outcomes_anywhere(int id) const { return anywhere_[id]; }
  bool InScope(int waiver, int slot) const { return slots_[slot].in_scope[waiver]; }
  int WaiverFor(int slot, int id) const;

  // Calls `visit(id)` for those of the result's cases that are in the plan.
  template <typename Visit>
  void ForEachCase(const v1::Result& result, Visit visit) const {
    for (const uint32_t index : result.cases()) {
      if (index < plan_.ids.size()) visit(plan_.ids[index]);
    }
  }

 private:
  struct Slot {
    v1::Device device;
    std::vector<Outcomes> outcomes;  // By case.
    std::vector<bool> in_scope;      // By waiver.
  };

  void AddSlot(const v1::Device& device);
  void LayOutResults();
  void AddFinding(std::string_view kind, std::string_view message);
  std::string FirstMissing() const;
  void CheckComplete();
  void Judge();
  int WaiverOfLostWorker() const;

  const v1::HostRecord& record_;
  const v1::JobSpec& spec_;
  const CaseTable& cases_;
  const CaseTable::Plan& plan_;
  const Facts facts_;
  const std::vector<bool> named_by_;  // By waiver.
  std::vector<Slot> slots_;
  absl::flat_hash_map<uint32_t, int> slot_of_ordinal_;
  std::vector<Outcomes> anywhere_;
  std::vector<v1::Finding> findings_;
  v1::Counts counts_;
  uint64_t waived_ = 0;
  v1::Verdict verdict_ = v1::VERDICT_INCONCLUSIVE;
  std::string reason_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_JUDGED_HOST_H_
