#include "server/daemon/job/recorder.h"

#include <chrono>

#include "absl/strings/str_cat.h"
#include "google/protobuf/util/time_util.h"

namespace hipvet::daemon {
namespace {

using google::protobuf::util::TimeUtil;

constexpr std::chrono::milliseconds kGroupInterval{50};
constexpr size_t kEventBytes = 256 << 10;

}  // namespace

Recorder::Recorder(Journal& journal, Control& control, v1::Job job, const v1::Plan& plan,
                   size_t max_bytes)
    : journal_(journal),
      control_(control),
      plan_(plan),
      max_bytes_(max_bytes),
      job_(std::move(job)),
      ledger_(plan, Attempts(job_.spec())) {}

void Recorder::Restore(const v1::Event& event) {
  const std::lock_guard lock(mutex_);
  if (event.has_started()) {
    ledger_.SetGpus({event.started().gpus().begin(), event.started().gpus().end()});
  }
  if (event.has_finding()) Count(event.finding());
  for (const v1::Result& result : event.results().results()) Count(result);
}

void Recorder::Changed() {
  if (!std::exchange(dirty_, true)) changed_.notify_all();
}

v1::Event& Recorder::NewEvent() {
  Changed();
  open_results_.clear();
  open_bytes_ = 0;
  job_.set_last_event(job_.last_event() + 1);
  v1::Event& event = recorded_.emplace_back();
  event.set_number(job_.last_event());
  *event.mutable_time() = TimeUtil::GetCurrentTime();
  return event;
}

void Recorder::Queued(uint32_t position, std::string_view reason) {
  const std::lock_guard lock(mutex_);
  job_.set_state(v1::JOB_STATE_QUEUED);
  waiting_for_ = reason;
  v1::Event::Queued& queued = *NewEvent().mutable_queued();
  queued.set_position(position);
  queued.set_reason(reason);
}

void Recorder::Running() {
  const std::lock_guard lock(mutex_);
  job_.set_state(v1::JOB_STATE_RUNNING);
  waiting_for_.clear();
  Changed();
}

bool Recorder::waiting() {
  const std::lock_guard lock(mutex_);
  return !waiting_for_.empty();
}

void Recorder::Started(const v1::Host& host, const std::vector<uint32_t>& gpus) {
  const std::lock_guard lock(mutex_);
  ledger_.SetGpus(gpus);
  *ended_.mutable_gpus() = host.gpus();
  v1::Event::Started& started = *NewEvent().mutable_started();
  *started.mutable_host() = host;
  started.mutable_gpus()->Add(gpus.begin(), gpus.end());
  started.set_planned(ledger_.Planned());
}

void Recorder::Count(const v1::Result& result) {
  ledger_.Add(result);
  tally_.Add(plan_, result);
}

void Recorder::Count(const v1::Finding& finding) {
  findings_.insert(finding.SerializeAsString());
  tally_.Add(finding);
  if (explanation_.empty() && finding.verdict() != v1::VERDICT_CONFORMANT) {
    explanation_ = finding.message();
  }
}

void Recorder::Add(v1::Result result) {
  const bool failed = VerdictOf(result.outcome()) == v1::VERDICT_NONCONFORMANT;
  const std::lock_guard lock(mutex_);
  AddResult(std::move(result));
  if (failed && job_.spec().fail_fast()) {
    control_.Stop({.finding_kind = "", .reason = "the job stopped at its first failure"});
  }
}

void Recorder::AddResult(v1::Result result) {
  if (result.cases().empty()) return;
  Count(result);
  if (open_results_.empty() || open_bytes_ > kEventBytes) NewEvent();

  google::protobuf::RepeatedField<uint32_t> cases;
  cases.Swap(result.mutable_cases());
  const uint64_t microseconds = result.microseconds();
  result.clear_microseconds();
  const auto [open, is_new] = open_results_.try_emplace(result.SerializeAsString());
  if (is_new) {
    open->second = recorded_.back().mutable_results()->add_results();
    *open->second = std::move(result);
    open_bytes_ += open->first.size();
  }
  open_bytes_ += 2 * cases.size();
  open->second->mutable_cases()->MergeFrom(cases);
  open->second->set_microseconds(open->second->microseconds() + microseconds);
}

void Recorder::Add(const v1::Finding& finding) {
  const std::lock_guard lock(mutex_);
  AddFinding(finding);
}

void Recorder::AddFinding(const v1::Finding& finding) {
  if (findings_.contains(finding.SerializeAsString())) return;
  Count(finding);
  *NewEvent().mutable_finding() = finding;
}

void Recorder::FaultFired() {
  const std::lock_guard lock(mutex_);
  ended_.set_fault_fired(true);
}

void Recorder::SetFinalGpus(const google::protobuf::RepeatedPtrField<v1::Gpu>& gpus) {
  const std::lock_guard lock(mutex_);
  *ended_.mutable_gpus() = gpus;
}

v1::Job Recorder::End() {
  const std::optional<EarlyEnd> early = control_.stopped();
  const std::lock_guard lock(mutex_);
  std::string reason = explanation_;
  if (early) {
    reason = early->reason;
    if (!waiting_for_.empty()) absl::StrAppend(&reason, " while it waited: ", waiting_for_);
    if (!early->finding_kind.empty()) {
      AddFinding(MakeFinding(early->finding_kind, v1::VERDICT_INCONCLUSIVE, reason));
    }
  }
  for (const Slot slot : ledger_.Slots()) {
    const std::vector<uint32_t> owed = ledger_.Owed(slot);
    v1::Result result = MakeResult(v1::OUTCOME_NOT_RUN, reason);
    Place(slot, result);
    result.mutable_cases()->Add(owed.begin(), owed.end());
    AddResult(std::move(result));
  }
  if (!tally_.passed_anything() && explanation_.empty() &&
      tally_.verdict() == v1::VERDICT_INCONCLUSIVE) {
    AddFinding(MakeFinding("nothing_passed", v1::VERDICT_INCONCLUSIVE,
                           "no case passed, so nothing has been shown to work"));
  }

  v1::Event& event = NewEvent();
  job_.set_state(early ? early->state : v1::JOB_STATE_DONE);
  job_.set_verdict(tally_.verdict());
  *job_.mutable_end_time() = event.time();
  *job_.mutable_counts() = tally_.counts();
  *ended_.mutable_job() = job_;
  *event.mutable_ended() = ended_;
  return job_;
}

absl::Status Recorder::Commit() {
  const std::lock_guard committing(commit_mutex_);
  v1::Job job;
  {
    const std::lock_guard lock(mutex_);
    for (v1::Event& event : recorded_) {
      bytes_ += event.ByteSizeLong();
      unwritten_.push_back(std::move(event));
    }
    recorded_.clear();
    open_results_.clear();
    dirty_ = false;
    *job_.mutable_counts() = tally_.counts();
    job = job_;
  }
  absl::Status status = journal_.Append(job, unwritten_);
  if (status.ok()) {
    unwritten_.clear();
  } else {
    control_.Stop({.reason = std::string(status.message())});
  }
  if (bytes_ > max_bytes_) {
    control_.Stop({.reason = "the job's results have filled a quarter of --history-mib"});
  }
  return status;
}

void Recorder::CommitInGroups(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return dirty_; })) {
    changed_.wait_for(lock, stop, kGroupInterval, [&] { return !dirty_; });
    if (stop.stop_requested()) return;
    if (!dirty_) continue;
    lock.unlock();
    Commit().IgnoreError();  // It has stopped the job, whose end is committed with retries.
    lock.lock();
  }
}

}  // namespace hipvet::daemon
