#include "server/daemon/job/ledger.h"

namespace hipvet::daemon {

v1::Result MakeResult(v1::Outcome outcome, std::string_view reason) {
  v1::Result result;
  result.set_outcome(outcome);
  result.set_reason(reason);
  return result;
}

void Place(Slot slot, v1::Result& result) {
  result.set_attempt(slot.attempt);
  result.clear_gpu();
  if (slot.gpu) result.set_gpu(*slot.gpu);
}

bool Ledger::Belongs(const v1::Case& c, Slot slot) const {
  return gpus_.empty() || (c.scope() == v1::SCOPE_HOST) != slot.gpu.has_value();
}

uint64_t Ledger::Planned() const {
  uint64_t outcomes = 0;
  for (const v1::Case& c : plan_.cases()) outcomes += Belongs(c, {}) ? 1 : gpus_.size();
  return outcomes * attempts_;
}

std::vector<Slot> Ledger::Slots() const {
  std::vector<Slot> slots;
  for (uint32_t attempt = 1; attempt <= attempts_; ++attempt) {
    for (const uint32_t gpu : gpus_) slots.push_back({attempt, gpu});
    slots.push_back({attempt, std::nullopt});
  }
  return slots;
}

std::vector<uint32_t> Ledger::Owed(Slot slot) const {
  const auto settled = settled_.find(slot);
  std::vector<uint32_t> owed;
  for (int i = 0; i < plan_.cases_size(); ++i) {
    if (settled != settled_.end() && settled->second[i]) continue;
    if (Belongs(plan_.cases(i), slot)) owed.push_back(i);
  }
  return owed;
}

void Ledger::Add(const v1::Result& result) {
  std::vector<bool>& settled =
      settled_[{result.attempt(), result.has_gpu() ? std::optional(result.gpu()) : std::nullopt}];
  settled.resize(plan_.cases_size());
  for (const uint32_t index : result.cases()) {
    if (index < settled.size()) settled[index] = true;
  }
}

}  // namespace hipvet::daemon
