#include "client/analysis/troubles.h"

#include "absl/strings/str_cat.h"
#include "client/analysis/reproduce.h"
#include "common/verdict.h"

namespace hipvet {

std::string_view Troubles::WaiverReason(int waiver) const {
  if (waiver == JudgedHost::kNoWaiver) return "";
  return cases_.waivers()[waiver].reason;
}

void Troubles::Add(int index, const HostPair& pair) {
  const JudgedHost& host = pair.now();
  leads_.Add(host, cases_.size());
  for (const v1::Result& result : host.record().results()) {
    if (VerdictOf(result.outcome()) == v1::VERDICT_NONCONFORMANT) {
      host.ForEachCase(result, [&](int id) { AddFailure(index, pair, result, id); });
    } else if (result.outcome() != v1::OUTCOME_PASS || !result.reason().empty()) {
      AddReason(index, host, result);
    }
  }
  for (const v1::Finding& finding : host.findings()) {
    auto& group = findings_[absl::StrCat(finding.verdict(), finding.kind(), "\n",
                                         WithoutNumbers(finding.message()))];
    if (group.hosts.empty()) *group.message.mutable_finding() = finding;
    const v1::Finding& first = group.message.finding();
    if (finding.message() != first.message() || finding.gpu() != first.gpu()) {
      group.message.set_varies(true);
    }
    group.AddHost(index);
  }
}

void Troubles::AddFailure(int index, const HostPair& pair, const v1::Result& result, int id) {
  const JudgedHost& host = pair.now();
  const CaseTable::Case& failed = cases_[id];
  const v1::Evidence& evidence = result.evidence();
  const int slot = host.SlotOf(result);
  const int waiver = host.WaiverFor(slot, id);
  key_.clear();
  absl::StrAppend(&key_, ScenarioOf(failed.name()), "\n", result.outcome(), "\n", waiver, "\n",
                  evidence.site(), "\n", evidence.call(), "\n", evidence.hip_error(), "\n",
                  evidence.damage().shape(), "\n",
                  evidence.site().empty() ? WithoutNumbers(result.reason()) : "");
  Failures& group = failures_[key_];
  v1::FailureGroup& message = group.message;
  if (group.hosts.empty()) {
    group.example_case = id;
    message.set_scenario(ScenarioOf(failed.name()));
    message.set_outcome(result.outcome());
    message.set_rule(failed.scenario->rule());
    message.set_source(failed.scenario->source());
    message.set_waiver(WaiverReason(waiver));
    message.set_reproduce(ReproduceCommand(run_, host, result, *failed.planned));
    v1::FailureGroup::Example& example = *message.mutable_example();
    example.set_host(host.record().name());
    example.set_gpu(host.GpuName(slot));
    example.set_case_name(failed.name());
    example.set_attempt(result.attempt());
    example.set_seed(SeedOf(host, result));
    example.set_reason(result.reason());
    if (result.has_evidence()) *example.mutable_evidence() = evidence;
  }
  group.AddHost(index);
  group.AddCase(id);
  message.set_count(message.count() + 1);
  if (host.outcomes(slot, id).Has(v1::OUTCOME_PASS)) {
    message.set_intermittent(message.intermittent() + 1);
  }
  if (pair.OutcomesBefore(slot, id).passed() &&
      std::exchange(group.last_regressed_host, index) != index) {
    message.set_passed_in_baseline(message.passed_in_baseline() + 1);
  }
}

void Troubles::AddReason(int index, const JudgedHost& host, const v1::Result& result) {
  const v1::Outcome outcome = KnownOutcome(result);
  const bool waivable = VerdictOf(outcome) != v1::VERDICT_CONFORMANT;
  const int slot = host.SlotOf(result);
  Group<v1::ReasonGroup>* group = nullptr;
  int groups_waiver = JudgedHost::kNoWaiver;
  host.ForEachCase(result, [&](int id) {
    const int waiver = waivable ? host.WaiverFor(slot, id) : JudgedHost::kNoWaiver;
    if (group == nullptr || waiver != groups_waiver) {
      key_.clear();
      absl::StrAppend(&key_, outcome, waiver, "\n");
      // The numbers in what is unsupported matter: a release, or how many GPUs it takes.
      outcome == v1::OUTCOME_UNSUPPORTED ? key_ += result.reason()
                                         : key_ += WithoutNumbers(result.reason());
      group = &reasons_[key_];
      groups_waiver = waiver;
      if (group->hosts.empty()) {
        group->message.set_outcome(outcome);
        group->message.set_reason(outcome == result.outcome()
                                      ? result.reason()
                                      : "this release does not know its outcome");
        group->message.set_waiver(WaiverReason(waiver));
      }
      group->AddHost(index);
    }
    group->AddCase(id);
    group->message.set_count(group->message.count() + 1);
  });
}

void Troubles::Finish(const std::vector<std::string>& hosts, v1::Report& report) {
  const auto waived_last = [](const auto& group) { return !group.message.waiver().empty(); };
  // Among equals, the plan's order decides, rather than which result happened to arrive first.
  const auto rank = [&](const Failures& group) {
    return std::tuple(waived_last(group), -std::ssize(group.hosts), group.example_case);
  };
  for (Failures* group : failures_.Sorted(rank)) {
    group->NameHosts(hosts);
    group->NameCases(cases_);
    if (auto lead = leads_.Find(group->hosts, group->example_case)) {
      *group->message.mutable_lead() = *std::move(lead);
    }
    *report.add_failures() = std::move(group->message);
  }
  for (auto* group : reasons_.Sorted(waived_last)) {
    group->NameHosts(hosts);
    group->NameCases(cases_);
    auto* list = report.mutable_unjudged();
    if (group->message.outcome() == v1::OUTCOME_UNSUPPORTED) list = report.mutable_unsupported();
    if (group->message.outcome() == v1::OUTCOME_PASS) list = report.mutable_qualified_passes();
    list->Add(std::move(group->message));
  }
  for (auto* group :
       findings_.Sorted([](const auto& g) { return -g.message.finding().verdict(); })) {
    group->NameHosts(hosts);
    *report.add_findings() = std::move(group->message);
  }
}

}  // namespace hipvet
