#include "client/fleet/record.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "client/analysis/facts.h"

namespace hipvet {
namespace {

std::set<std::string_view> Uuids(const v1::Host& host) {
  std::set<std::string_view> uuids;
  for (const v1::Gpu& gpu : host.gpus()) uuids.insert(gpu.uuid());
  return uuids;
}

}  // namespace

bool HasEnded(const v1::Job& job) { return job.state() > v1::JOB_STATE_RUNNING; }

void BeginRecord(v1::Job job, v1::HostRecord& record) {
  job.set_state(v1::JOB_STATE_QUEUED);
  job.clear_end_time();
  job.clear_counts();
  job.clear_verdict();
  job.clear_last_event();
  *record.mutable_job() = std::move(job);
}

absl::Status CheckNext(const v1::Event& event, const v1::HostRecord& record) {
  const v1::Job& job = record.job();
  if (HasEnded(job)) return absl::DataLossError("an event came after the last");
  if (event.number() != job.last_event() + 1) {
    return absl::DataLossError(
        absl::StrCat("event ", event.number(), " came after event ", job.last_event()));
  }
  const v1::Job& ended = event.ended().job();
  if (event.has_ended() &&
      (!HasEnded(ended) || ended.id() != job.id() || ended.plan_hash() != job.plan_hash())) {
    return absl::DataLossError("the last event is not the end of this job");
  }
  return absl::OkStatus();
}

void AddEvent(v1::Event&& event, v1::HostRecord& record) {
  if (event.has_started()) {
    *record.mutable_host() = std::move(*event.mutable_started()->mutable_host());
    record.set_planned(event.started().planned());
    record.mutable_job()->set_state(v1::JOB_STATE_RUNNING);
  } else if (event.has_results()) {
    for (v1::Result& result : *event.mutable_results()->mutable_results()) {
      *record.add_results() = std::move(result);
    }
  } else if (event.has_finding()) {
    *record.add_findings() = std::move(*event.mutable_finding());
  } else if (event.has_ended()) {
    *record.mutable_job() = std::move(*event.mutable_ended()->mutable_job());
    *record.mutable_gpus_after() = std::move(*event.mutable_ended()->mutable_gpus());
  }
  record.mutable_job()->set_last_event(event.number());
}

v1::StoredHost Summarize(const v1::HostRecord& record, std::string_view run_id,
                         v1::Verdict verdict) {
  v1::StoredHost host;
  host.set_name(record.name());
  host.set_address(record.address());
  host.set_verdict(verdict);
  if (!record.has_job()) return host;

  const v1::Job& job = record.job();
  // A record taken over from a retried run has nothing more to come.
  const bool collected = HasEnded(job) || job.id() != run_id;
  host.set_progress(collected ? v1::StoredHost::PROGRESS_COLLECTED
                              : v1::StoredHost::PROGRESS_STARTED);
  host.set_inherited(job.id() != run_id && verdict == v1::VERDICT_CONFORMANT);
  const bool lost = !HasEnded(job) || job.state() == v1::JOB_STATE_INTERRUPTED;
  host.set_failed(verdict == v1::VERDICT_NONCONFORMANT ||
                  (verdict == v1::VERDICT_INCONCLUSIVE && lost));
  // With the job's time, so that machines cloned from one image are never taken for one.
  if (!job.daemon_id().empty()) {
    host.set_identity(absl::StrCat(job.daemon_id(), "@", job.create_time().seconds(), ".",
                                   job.create_time().nanos()));
  }
  return host;
}

std::string DescribeChange(const v1::Host& before, const v1::Host& now) {
  const std::vector<v1::FactChange> changes = ChangedFacts(FactsOf(before), FactsOf(now));
  if (!changes.empty()) {
    return absl::StrCat("its ", changes[0].fact(), " has changed from ", changes[0].before(),
                        " to ", changes[0].after());
  }
  if (Uuids(before) != Uuids(now)) return "its GPUs have changed";
  return before.boot_id() == now.boot_id() ? "" : "it has rebooted";
}

}  // namespace hipvet
