#include "client/analysis/waiver_uses.h"

namespace hipvet {

WaiverUses::WaiverUses(const CaseTable& cases)
    : cases_(cases),
      covered_(cases.waivers().size()),
      excused_(cases.waivers().size()),
      matched_(cases.waivers().size()) {
  for (int id = 0; id < cases.size(); ++id) {
    for (const int waiver : cases[id].waivers) covered_[waiver].push_back(id);
  }
}

void WaiverUses::Add(const HostPair& pair) {
  const JudgedHost& host = pair.now();
  for (int slot = 0; slot < host.slots(); ++slot) {
    for (int waiver = 0; waiver < std::ssize(covered_); ++waiver) {
      if (!host.InScope(waiver, slot)) continue;
      for (const int id : covered_[waiver]) {
        const Outcomes outcomes = host.outcomes(slot, id);
        if (outcomes.empty()) continue;
        matched_[waiver] = true;
        const bool needed = outcomes.failed() || outcomes.unjudged() ||
                            (!outcomes.passed() && pair.OutcomesBefore(slot, id).passed());
        if (needed && host.WaiverFor(slot, id) == waiver) ++excused_[waiver];
      }
    }
  }
}

void WaiverUses::Finish(v1::Report& report) const {
  for (size_t i = 0; i < excused_.size(); ++i) {
    const Waiver& waiver = cases_.waivers()[i];
    v1::WaiverUse& use = *report.add_waivers();
    use.set_selector(waiver.selector_text);
    use.set_reason(waiver.reason);
    use.set_expires(absl::FormatCivilTime(waiver.expires));
    use.set_line(waiver.line);
    use.set_count(excused_[i]);
    use.set_state(matched_[i] ? v1::WaiverUse::STATE_NEEDLESS : v1::WaiverUse::STATE_UNMATCHED);
    if (excused_[i] > 0) use.set_state(v1::WaiverUse::STATE_APPLIED);
    if (waiver.expired) use.set_state(v1::WaiverUse::STATE_EXPIRED);
  }
}

}  // namespace hipvet
