#include "server/daemon/job/recovery.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/plan.h"
#include "common/status_macros.h"
#include "server/daemon/process/quarantine.h"

namespace hipvet::daemon {
namespace {

struct Suspect {
  Slot slot;
  uint32_t index;
};

// Cases run in a fixed order, so those that were running are the first without an outcome.
std::vector<Suspect> FindSuspects(const v1::Plan& plan, const Ledger& ledger) {
  if (ledger.gpus().empty()) return {};
  std::vector<Slot> slots = ledger.Slots();
  const auto open = std::ranges::find_if(slots, [&](Slot s) { return !ledger.Owed(s).empty(); });
  if (open == slots.end()) return {};
  std::erase_if(slots, [attempt = open->attempt](Slot slot) { return slot.attempt != attempt; });

  for (const v1::Scope scope :
       {v1::SCOPE_GPU, v1::SCOPE_HOST, v1::SCOPE_GPU_ALONE, v1::SCOPE_WORKER}) {
    std::vector<Suspect> suspects;
    for (const Slot slot : slots) {
      const std::vector<uint32_t> owed = ledger.Owed(slot);
      const auto first = std::ranges::find_if(owed, [&](uint32_t index) {
        return plan.cases(index).scope() == scope && plan.cases(index).name() != kWorkerStart;
      });
      if (first != owed.end()) suspects.push_back({slot, *first});
    }
    if (scope == v1::SCOPE_GPU_ALONE && !suspects.empty()) suspects.resize(1);
    if (!suspects.empty()) return suspects;
  }
  return {};
}

}  // namespace

absl::Status RecordInterruption(Journal& journal, const Journal::Unfinished& unfinished,
                                const v1::Plan& plan, Recorder& recorder, Control& control) {
  RETURN_IF_ERROR(journal.Replay(unfinished.job.id(),
                                 [&](const v1::Event& event) { recorder.Restore(event); }));
  const std::string boot_id = BootId();
  const bool rebooted =
      !boot_id.empty() && !unfinished.boot_id.empty() && boot_id != unfinished.boot_id;
  const std::string what = rebooted ? "the host rebooted without shutting hipvetd down"
                                    : "hipvetd died, and the host has not rebooted";

  std::vector<std::string> names;
  for (const auto& [slot, index] : FindSuspects(plan, recorder.ledger())) {
    names.push_back(plan.cases(index).name());
    if (slot.gpu) absl::StrAppend(&names.back(), " on GPU ", *slot.gpu);
    v1::Result result = MakeResult(v1::OUTCOME_NOT_RUN, "it may have been running when " + what);
    result.add_cases(index);
    Place(slot, result);
    recorder.Add(std::move(result));
  }

  if (names.empty()) {
    control.Stop({v1::JOB_STATE_INTERRUPTED, "interrupted", what + "; no case was running"});
    return absl::OkStatus();
  }
  // Outcomes are committed in groups, and a worker's start is settled only with its exit.
  const std::string message =
      absl::StrCat(what, "; it was running ", absl::StrJoin(names, "; "),
                   ", or a worker's start, or a case that followed within a moment");
  recorder.Add(rebooted ? MakeFinding("host_went_down", v1::VERDICT_NONCONFORMANT, message)
                        : MakeFinding("interrupted", v1::VERDICT_INCONCLUSIVE, message));
  control.Stop({v1::JOB_STATE_INTERRUPTED, "", what});
  return absl::OkStatus();
}

}  // namespace hipvet::daemon
