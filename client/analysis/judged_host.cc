#include "client/analysis/judged_host.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/analysis/expectations.h"
#include "client/analysis/finding.h"
#include "client/inventory/host.h"
#include "common/plan.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

// Far more than any host has, partitions included. It bounds what a lying host can cost.
constexpr int kMaxSlots = 1024;

// Which waivers' `hosts` have this one, by name or by address.
std::vector<bool> NamingHost(const std::vector<Waiver>& waivers, const v1::HostRecord& record) {
  const std::string name = absl::AsciiStrToLower(record.name());
  const std::string address = absl::AsciiStrToLower(record.address());
  const std::array<std::string_view, 4> names = {name, address, SplitPort(name).first,
                                                 SplitPort(address).first};
  std::vector<bool> naming;
  for (const Waiver& waiver : waivers) {
    const auto listed = [&](std::string_view text) { return waiver.hosts.contains(text); };
    naming.push_back(waiver.hosts.empty() || std::ranges::any_of(names, listed));
  }
  return naming;
}

// By the rest of its scope.
bool Covers(const Waiver& waiver, const v1::HostRecord& record, const Facts& facts,
            const v1::Device* device) {
  const auto names_device = [&](const std::string& gpu) { return NamesDevice(gpu, *device); };
  if (!waiver.gpus.empty() &&
      (device == nullptr || std::ranges::none_of(waiver.gpus, names_device))) {
    return false;
  }
  const v1::Gpu* gpu = device == nullptr ? nullptr : PhysicalGpu(record.host(), *device);
  for (const auto& [fact, wanted] : waiver.facts) {
    std::string_view value = facts[fact];
    if (fact == kModel && device != nullptr) value = device->model();
    if (fact == kFirmware && gpu != nullptr) value = gpu->firmware();
    const auto matches = [&](const std::string& text) {
      return fact == kModel ? absl::StrContainsIgnoreCase(value, text)
                            : VersionMatches(value, text);
    };
    if (std::ranges::none_of(wanted, matches)) return false;
  }
  return true;
}

}  // namespace

v1::Outcome KnownOutcome(const v1::Result& result) {
  const bool known =
      result.outcome() >= v1::OUTCOME_PASS && result.outcome() <= v1::OUTCOME_NOT_RUN;
  return known ? result.outcome() : v1::OUTCOME_ERROR;
}

v1::Outcome Outcomes::worst() const {
  for (const v1::Outcome outcome :
       {v1::OUTCOME_FAIL, v1::OUTCOME_CRASH, v1::OUTCOME_TIMEOUT, v1::OUTCOME_ERROR,
        v1::OUTCOME_NOT_RUN, v1::OUTCOME_PASS, v1::OUTCOME_UNSUPPORTED}) {
    if (Has(outcome)) return outcome;
  }
  return v1::OUTCOME_UNSPECIFIED;
}

JudgedHost::JudgedHost(const v1::Run& run, const CaseTable& cases, const v1::HostRecord& record)
    : record_(record),
      spec_(record.job().has_spec() ? record.job().spec() : run.spec()),
      cases_(cases),
      plan_(cases.FindPlan(record.job().plan_hash())),
      facts_(FactsOf(record.host())),
      named_by_(NamingHost(cases.waivers(), record)),
      anywhere_(cases.size()),
      findings_(record.findings().begin(), record.findings().end()) {
  LayOutResults();
  for (v1::Finding& finding : findings_) {
    if (finding.verdict() != v1::VERDICT_CONFORMANT &&
        finding.verdict() != v1::VERDICT_NONCONFORMANT) {
      finding.set_verdict(v1::VERDICT_INCONCLUSIVE);
    }
  }
  std::erase_if(findings_, [&](const v1::Finding& finding) {
    return record.has_host() && finding.kind().starts_with(kExpectationKind);
  });
  if (record.has_host()) {
    std::ranges::move(CheckExpectations(run.expectations(), record.host()),
                      std::back_inserter(findings_));
  }
  CheckComplete();
  Judge();
  if (record.has_job() && record.job().id() != run.id()) {
    findings_.push_back(MakeFinding(
        "earlier_results", absl::StrCat("its results are those of run ", record.job().id()),
        v1::VERDICT_CONFORMANT));
  }
}

void JudgedHost::AddSlot(const v1::Device& device) {
  const v1::Device* gpu = slots_.empty() ? nullptr : &device;
  Slot& slot = slots_.emplace_back(device, std::vector<Outcomes>(cases_.size()));
  slot.in_scope = named_by_;
  for (size_t i = 0; i < named_by_.size(); ++i) {
    if (named_by_[i]) slot.in_scope[i] = Covers(cases_.waivers()[i], record_, facts_, gpu);
  }
}

void JudgedHost::LayOutResults() {
  slots_.reserve(1 + record_.host().runtime().devices_size());
  AddSlot({});
  for (const v1::Result& result : record_.results()) {
    if (result.has_gpu() && slots() < kMaxSlots &&
        slot_of_ordinal_.try_emplace(result.gpu(), slots()).second) {
      const auto& devices = record_.host().runtime().devices();
      const auto found =
          std::find_if(devices.begin(), devices.end(),
                       [&](const v1::Device& device) { return device.ordinal() == result.gpu(); });
      v1::Device unknown;
      unknown.set_ordinal(result.gpu());
      AddSlot(found == devices.end() ? unknown : *found);
    }
    const v1::Outcome outcome = KnownOutcome(result);
    std::vector<Outcomes>& outcomes = slots_[SlotOf(result)].outcomes;
    ForEachCase(result, [&](int id) {
      outcomes[id].Add(outcome);
      anywhere_[id].Add(outcome);
    });
    Count(outcome, result.cases_size(), counts_);
  }
}

void JudgedHost::AddFinding(std::string_view kind, std::string_view message) {
  findings_.push_back(MakeFinding(kind, message));
}

// The count alone would let one outcome that came twice stand in for another.
std::string JudgedHost::FirstMissing() const {
  for (const int id : plan_.ids) {
    if (anywhere_[id].empty()) return std::string(cases_[id].name());
    for (int slot = 1; slot < slots() && outcomes(kWholeHost, id).empty(); ++slot) {
      if (outcomes(slot, id).empty())
        return absl::StrCat(cases_[id].name(), " on GPU ", GpuName(slot));
    }
  }
  return "";
}

// A pass is earned, whatever the daemon or the store left out. One explanation is enough.
void JudgedHost::CheckComplete() {
  if (std::ranges::any_of(findings_, [](const v1::Finding& finding) {
        return finding.verdict() != v1::VERDICT_CONFORMANT;
      })) {
    return;
  }
  const v1::Job& job = record_.job();
  const v1::Runtime& runtime = record_.host().runtime();
  const uint64_t planned = std::max(record_.planned(), Total(job.counts()));
  if (!record_.has_job()) {
    AddFinding("unfinished", "it has no job in this run");
  } else if (job.state() < v1::JOB_STATE_DONE) {
    AddFinding("unfinished", "its job has not ended");
  } else if (plan_.ids.empty()) {
    AddFinding("incomplete", "the plan of its job is unknown");
  } else if (Total(counts_) < planned) {
    AddFinding("incomplete",
               absl::StrCat("it gave ", Total(counts_), " of ", planned, " outcomes"));
  } else if (const std::string missing = FirstMissing(); !missing.empty()) {
    AddFinding("incomplete", "it gave no outcome for " + missing);
  } else if (!spec_.allow_simulated() &&
             (runtime.platform() == v1::PLATFORM_SIMULATED || !runtime.injected_fault().empty())) {
    AddFinding("simulated",
               "it is simulated or fault-injected, and --allow-simulated was not given");
  }
}

void JudgedHost::Judge() {
  Tally tally;
  v1::Verdict explained = v1::VERDICT_CONFORMANT;
  for (const v1::Finding& finding : findings_) {
    tally.Add(finding);
    if (finding.verdict() <= explained) continue;
    explained = finding.verdict();
    reason_ = finding.message();
  }
  v1::Result unwaived;
  for (const v1::Result& result : record_.results()) {
    const v1::Verdict verdict = VerdictOf(result.outcome());
    if (verdict == v1::VERDICT_CONFORMANT) {
      tally.Add(*plan_.plan, result);
      continue;
    }
    const int slot = SlotOf(result);
    unwaived.clear_cases();
    unwaived.set_outcome(result.outcome());
    for (const uint32_t index : result.cases()) {
      const bool planned = index < plan_.ids.size();
      if (planned && WaiverFor(slot, plan_.ids[index]) != kNoWaiver) {
        ++waived_;
        continue;
      }
      unwaived.add_cases(index);
      if (!planned || verdict <= explained) continue;
      explained = verdict;
      reason_ = absl::StrCat(Name(result.outcome()), " ", cases_[plan_.ids[index]].name(), ": ",
                             result.reason());
    }
    tally.Add(*plan_.plan, unwaived);
  }
  // The daemon may be of a later release, and know better.
  const v1::Verdict daemons = waived_ > 0 ? v1::VERDICT_CONFORMANT : record_.job().verdict();
  verdict_ = std::max(tally.verdict(), std::min(daemons, v1::VERDICT_NONCONFORMANT));
  if (verdict_ <= explained) return;
  if (verdict_ > tally.verdict()) {
    AddFinding("daemon_verdict", absl::StrCat("its daemon judged it ", Name(verdict_)));
  } else if (!tally.passed_anything()) {
    AddFinding("nothing_passed", "no case passed");
  } else {
    AddFinding("incomplete", "it gave outcomes that are not in its plan");
  }
  findings_.back().set_verdict(verdict_);
  reason_ = findings_.back().message();
}

bool JudgedHost::has_results() const {
  for (const int id : plan_.ids) {
    const bool shows_something = cases_[id].planned->scope() != v1::SCOPE_WORKER;
    if (anywhere_[id].failed() || (shows_something && anywhere_[id].passed())) return true;
  }
  return false;
}

int JudgedHost::SlotOf(uint32_t ordinal) const {
  const auto found = slot_of_ordinal_.find(ordinal);
  return found == slot_of_ordinal_.end() ? kWholeHost : found->second;
}

int JudgedHost::SlotOf(const v1::Result& result) const {
  return result.has_gpu() ? SlotOf(result.gpu()) : kWholeHost;
}

std::string JudgedHost::GpuName(int slot) const {
  if (slot == kWholeHost) return "";
  const std::string_view address = device(slot).pci_address();
  const auto& devices = record_.host().runtime().devices();
  const auto shares = [&](const v1::Device& other) { return other.pci_address() == address; };
  const bool usable = !address.empty() && absl::ascii_isxdigit(address[0]) &&
                      std::count_if(devices.begin(), devices.end(), shares) == 1;
  return usable ? std::string(address) : absl::StrCat(device(slot).ordinal());
}

int JudgedHost::WaiverFor(int slot, int id) const {
  for (const int waiver : cases_[id].waivers) {
    if (InScope(waiver, slot)) return waiver;
  }
  const bool exit_unseen =
      outcomes(slot, id).worst() == v1::OUTCOME_NOT_RUN && cases_[id].name() == kWorkerExit;
  return exit_unseen ? WaiverOfLostWorker() : kNoWaiver;
}

// A worker that died in a waived case never came to its exit, so the waiver covers that too.
int JudgedHost::WaiverOfLostWorker() const {
  for (const int id : plan_.ids) {
    for (int slot = 0; slot < slots() && anywhere_[id].failed(); ++slot) {
      const Outcomes seen = outcomes(slot, id);
      if (seen.Has(v1::OUTCOME_CRASH) || seen.Has(v1::OUTCOME_TIMEOUT)) return WaiverFor(slot, id);
    }
  }
  return kNoWaiver;
}

}  // namespace hipvet
