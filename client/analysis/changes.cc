#include "client/analysis/changes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/analysis/expectations.h"

namespace hipvet {
namespace {

using Change = v1::Change;

Change::Kind KindOfChange(Outcomes before, Outcomes now) {
  if (now.failed()) {
    if (before.failed()) return Change::KIND_UNSPECIFIED;
    return before.passed() ? Change::KIND_REGRESSED : Change::KIND_NEW_FAILURE;
  }
  if (now.unjudged()) {
    return before.passed() && !before.unjudged() ? Change::KIND_UNJUDGED : Change::KIND_UNSPECIFIED;
  }
  if (!now.passed())
    return before.passed() ? Change::KIND_LOST_CAPABILITY : Change::KIND_UNSPECIFIED;
  if (before.failed()) return Change::KIND_FIXED;
  return before.worst() == v1::OUTCOME_UNSUPPORTED ? Change::KIND_GAINED_CAPABILITY
                                                   : Change::KIND_UNSPECIFIED;
}

int GpusInUse(const JudgedHost& host, int cases) {
  int gpus = 0;
  for (int slot = 1; slot < host.slots(); ++slot) {
    int id = 0;
    while (id < cases && !host.outcomes(slot, id).passed()) ++id;
    gpus += id < cases ? 1 : 0;
  }
  return gpus;
}

// Every plan has the workers' start and exit, so those count only where they fail.
bool HaveCaseInCommon(const JudgedHost& now, const JudgedHost& before, const CaseTable& cases) {
  for (int id = 0; id < cases.size(); ++id) {
    const Outcomes outcomes = now.outcomes_anywhere(id);
    if (!outcomes.empty() && !before.outcomes_anywhere(id).empty() &&
        (outcomes.failed() || cases[id].planned->scope() != v1::SCOPE_WORKER)) {
      return true;
    }
  }
  return false;
}

// The reason that a result gave for this case on this GPU.
std::string_view ReasonFor(const JudgedHost& host, int slot, int id) {
  const v1::Outcome outcome = host.outcomes(slot, id).worst();
  for (const v1::Result& result : host.record().results()) {
    if (result.outcome() != outcome || host.SlotOf(result) != slot) continue;
    bool found = false;
    host.ForEachCase(result, [&](int other) { found = found || other == id; });
    if (found) return result.reason();
  }
  return "";
}

// Missing another expectation than last time is a new failure.
bool HasFailing(const JudgedHost& host, const v1::Finding& wanted) {
  return std::ranges::any_of(host.findings(), [&](const v1::Finding& finding) {
    return finding.verdict() == v1::VERDICT_NONCONFORMANT && finding.kind() == wanted.kind() &&
           finding.gpu() == wanted.gpu() &&
           (!finding.kind().starts_with(kExpectationKind) || finding.message() == wanted.message());
  });
}

}  // namespace

Changes::ChangeGroup& Changes::Note(Change::Kind kind, std::string_view subject,
                                    std::string_view detail, bool waived) {
  ChangeGroup& group = changes_[absl::StrCat(kind, waived ? "w" : " ", subject)];
  if (group.hosts.empty()) {
    group.message.set_kind(kind);
    group.message.set_subject(subject);
    group.message.set_detail(detail);
    group.message.set_waived(waived);
  }
  group.AddHost(host_);
  if (waived) return group;
  if (kind == Change::KIND_NEW_FAILURE) {
    standing_.newly_failing = true;
  } else if (kind <= Change::KIND_LOST_GPU) {
    standing_.regressed = true;
  } else if (kind <= Change::KIND_UNJUDGED) {
    standing_.newly_unjudged = true;
  }
  return group;
}

Standing Changes::Add(int index, const HostPair& pair) {
  const JudgedHost& now = pair.now();
  const JudgedHost* before = pair.before();
  host_ = index;
  standing_ = {.newly_unjudged = now.verdict() == v1::VERDICT_INCONCLUSIVE &&
                                 (before == nullptr || before->verdict() != now.verdict())};
  CompareFacts(pair);
  for (const v1::Device* gpu : pair.lost_gpus()) {
    Note(Change::KIND_LOST_GPU, "", absl::StrCat(gpu->pci_address(), " ", gpu->model()));
  }
  const bool had_results = before != nullptr && before->has_results();
  if (now.has_results()) {
    compared_ += had_results && HaveCaseInCommon(now, *before, cases_) ? 1 : 0;
    CompareCases(pair);
  } else if (had_results && now.verdict() == v1::VERDICT_INCONCLUSIVE) {
    // Every case may have become unsupported.
    if (now.counts().unsupported() > 0) CompareCases(pair);
    Note(Change::KIND_VANISHED_HOST, "", now.reason());
  }
  CompareFindings(pair);
  return standing_;
}

void Changes::CompareFacts(const HostPair& pair) {
  auto& of_host = fact_changes_of_host_.emplace_back();
  if (pair.before() == nullptr || !pair.before()->record().has_host() ||
      !pair.now().record().has_host()) {
    return;
  }
  for (v1::FactChange& change : ChangedFacts(pair.before()->facts(), pair.now().facts())) {
    auto& group = fact_changes_[change.SerializeAsString()];
    if (group.hosts.empty()) group.message = std::move(change);
    group.AddHost(host_);
    of_host.push_back(&group.message);
  }
}

void Changes::CompareCases(const HostPair& pair) {
  const JudgedHost& now = pair.now();
  // What a job cannot do with fewer GPUs, or on shared ones, is no capability of the host's lost.
  const bool fewer_gpus = pair.before() != nullptr &&
                          GpusInUse(now, cases_.size()) < GpusInUse(*pair.before(), cases_.size());
  const bool shared = now.spec().when_busy() == v1::WHEN_BUSY_SHARE;
  for (int slot = 0; slot < now.slots(); ++slot) {
    for (int id = 0; id < cases_.size(); ++id) {
      const Outcomes outcomes = now.outcomes(slot, id);
      if (outcomes.empty()) continue;
      const Outcomes before = pair.OutcomesBefore(slot, id);
      const Change::Kind kind =
          before == outcomes ? Change::KIND_UNSPECIFIED : KindOfChange(before, outcomes);
      if (kind == Change::KIND_UNSPECIFIED) continue;
      if (kind == Change::KIND_LOST_CAPABILITY && ((fewer_gpus && slot == JudgedHost::kWholeHost) ||
                                                   (shared && cases_[id].planned->measurement()))) {
        continue;
      }
      const bool waived = !outcomes.passed() && now.WaiverFor(slot, id) != JudgedHost::kNoWaiver;
      const std::string_view name = cases_[id].name();
      // A busy GPU leaves every scenario unjudged, which is one piece of news.
      ChangeGroup& group =
          Note(kind, kind == Change::KIND_UNJUDGED ? "" : ScenarioOf(name), "", waived);
      if (group.cases.empty()) group.message.set_detail(ReasonFor(now, slot, id));
      group.AddCase(id);
    }
  }
}

void Changes::CompareFindings(const HostPair& pair) {
  const JudgedHost& now = pair.now();
  const JudgedHost* before = pair.before();
  for (const v1::Finding& finding : now.findings()) {
    if (finding.verdict() != v1::VERDICT_NONCONFORMANT) continue;
    if (before != nullptr && HasFailing(*before, finding)) continue;
    const bool worked = before != nullptr && before->has_results();
    Note(worked ? Change::KIND_REGRESSED : Change::KIND_NEW_FAILURE, finding.kind(),
         finding.message());
  }
  if (before == nullptr || !now.has_results()) return;
  for (const v1::Finding& finding : before->findings()) {
    // An expectation that is no longer stated has not been met.
    if (finding.verdict() == v1::VERDICT_NONCONFORMANT &&
        !finding.kind().starts_with(kExpectationKind) && !HasFailing(now, finding)) {
      Note(Change::KIND_FIXED, finding.kind(), "");
    }
  }
}

void Changes::AddObserved(int id, std::string_view name, std::string_view before,
                          std::string_view now) {
  Note(Change::KIND_OBSERVED, absl::StrCat(ScenarioOf(cases_[id].name()), " ", name),
       absl::StrCat(before, " -> ", now))
      .AddCase(id);
}

void Changes::Finish(const std::vector<std::string>& hosts, v1::Diff& diff) {
  diff.set_compared_hosts(compared_);
  for (ChangeGroup* group : changes_.Sorted(
           [](const ChangeGroup& g) { return std::pair(g.message.kind(), g.message.waived()); })) {
    group->NameHosts(hosts);
    group->NameCases(cases_);
    auto& beside = *group->message.mutable_fact_changes();
    absl::flat_hash_map<const v1::FactChange*, v1::FactChange*> copies;
    for (const int host : group->hosts) {
      for (const v1::FactChange* change : fact_changes_of_host_[host]) {
        v1::FactChange*& copy = copies[change];
        if (copy == nullptr) *(copy = beside.Add()) = *change;
        copy->set_host_count(copy->host_count() + 1);
      }
    }
    std::stable_sort(beside.pointer_begin(), beside.pointer_end(),
                     [](auto* a, auto* b) { return a->host_count() > b->host_count(); });
    *diff.add_changes() = std::move(group->message);
  }
  for (auto* group : fact_changes_.Sorted([](const auto&) { return 0; })) {
    group->NameHosts(hosts);
    group->message.set_host_count(group->hosts.size());
    *diff.add_fact_changes() = std::move(group->message);
  }
}

}  // namespace hipvet
