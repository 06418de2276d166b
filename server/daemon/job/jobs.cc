#include "server/daemon/job/jobs.h"

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "google/protobuf/util/time_util.h"
#include "server/daemon/job/recovery.h"
#include "server/daemon/job/runner.h"
#include "server/daemon/log.h"

namespace hipvet::daemon {
namespace {

constexpr uint32_t kMaxRunning = 32;
constexpr absl::Duration kCancelWait = absl::Seconds(1);
constexpr absl::Duration kPositionInterval = absl::Seconds(1);
constexpr absl::Duration kCommitRetryInterval = absl::Seconds(1);

enum class Phase { kQueued, kRunning, kOver };

}  // namespace

struct Jobs::Active {
  Active(const Machine& machine, Journal& journal, const v1::Job& job, v1::Plan its_plan)
      : id(job.id()),
        spec(job.spec()),
        plan(std::move(its_plan)),
        wants_the_host(spec.devices().empty() ||
                       std::ranges::count(plan.cases(), v1::SCOPE_GPU_ALONE, &v1::Case::scope) > 0),
        control(JobTimeout(machine.settings, spec, plan)),
        recorder(journal, control, job, plan, machine.settings.history_bytes / 4) {}

  // Two names for one GPU pass here, and then meet at its lock.
  bool Conflicts(const Active& other) const {
    return wants_the_host || other.wants_the_host ||
           std::ranges::find_first_of(spec.devices(), other.spec.devices()) != spec.devices().end();
  }

  const std::string id;
  const v1::JobSpec spec;
  const v1::Plan plan;
  const bool wants_the_host;
  Control control;
  Recorder recorder;
  Phase phase = Phase::kQueued;  // Guarded by Jobs::mutex_.
};

Jobs::~Jobs() { Shutdown(); }

absl::Status Jobs::Recover() {
  ASSIGN_OR_RETURN(const std::vector<Journal::Unfinished> left, journal_.ListUnfinished());
  for (const Journal::Unfinished& unfinished : left) {
    ASSIGN_OR_RETURN(const v1::ListCasesResponse cases, journal_.PlanOf(unfinished.job.id()));
    auto job = std::make_shared<Active>(machine_, journal_, unfinished.job, cases.plan());
    job->phase = Phase::kOver;
    RETURN_IF_ERROR(
        RecordInterruption(journal_, unfinished, job->plan, job->recorder, job->control));
    v1::Job ended = job->recorder.End();
    job->recorder.Commit().IgnoreError();  // Save tries again.
    const std::lock_guard lock(mutex_);
    active_.push_back(job);
    std::thread([this, job, ended] {
      Save(*job, ended);
      Forget(job);
    }).detach();
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> Jobs::Create(const v1::CreateJobRequest& request,
                                     const v1::ListCasesResponse& plan,
                                     std::string_view requester) {
  const std::lock_guard lock(mutex_);
  absl::StatusOr<v1::Job> existing = journal_.Get(request.job_id());
  if (existing.ok() && existing->spec().SerializeAsString() != request.spec().SerializeAsString()) {
    return absl::AlreadyExistsError(
        absl::StrCat("job ", request.job_id(), " exists, with other arguments"));
  }
  if (!absl::IsNotFound(existing.status())) return existing;
  if (shutting_down_) return absl::UnavailableError("hipvetd is shutting down");

  v1::Job record;
  record.set_id(request.job_id());
  *record.mutable_spec() = request.spec();
  record.set_requester(requester);
  record.set_plan_hash(plan.plan().hash());
  *record.mutable_create_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  record.set_daemon_id(journal_.daemon_id());
  record.set_state(v1::JOB_STATE_QUEUED);
  auto job = std::make_shared<Active>(machine_, journal_, record, plan.plan());

  if (const std::optional<Wait> wait = WaitOf(*job)) {
    if (job->spec.when_busy() == v1::WHEN_BUSY_SKIP) {
      return absl::ResourceExhaustedError(wait->reason);
    }
    if (wait->position > machine_.settings.max_queue) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the queue is full: it holds ", machine_.settings.max_queue, " jobs"));
    }
  } else {
    job->phase = Phase::kRunning;
    record.set_state(v1::JOB_STATE_RUNNING);
  }
  RETURN_IF_ERROR(journal_.Create(record, plan, BootId()));
  Log(Level::kInfo, "job_created",
      {{"job", record.id()}, {"requester", requester}, {"cases", plan.plan().cases_size()}});
  active_.push_back(job);
  std::thread(&Jobs::Run, this, std::move(job)).detach();
  return record;
}

std::optional<Jobs::Wait> Jobs::WaitOf(const Active& job) const {
  Wait wait{.position = 1};
  for (const std::shared_ptr<Active>& earlier : active_) {
    if (earlier.get() == &job) break;
    if (earlier->phase == Phase::kQueued) ++wait.position;
    if (wait.reason.empty() && earlier->phase != Phase::kOver && job.Conflicts(*earlier) &&
        job.spec.when_busy() != v1::WHEN_BUSY_SKIP) {
      wait.reason = absl::StrCat("job ", earlier->id, " is ahead");
    }
  }
  if (wait.reason.empty() &&
      std::ranges::count(active_, Phase::kRunning, &Active::phase) >= kMaxRunning) {
    wait.reason = absl::StrCat(kMaxRunning, " jobs are running");
  }
  return wait.reason.empty() ? std::nullopt : std::optional(wait);
}

bool Jobs::AwaitTurn(Active& job) {
  std::unique_lock lock(mutex_);
  Wait told;
  Deadline next_telling;
  while (job.phase == Phase::kQueued && !job.control.stopped()) {
    const std::optional<Wait> wait = WaitOf(job);
    if (!wait) {
      job.phase = Phase::kRunning;
      changed_.notify_all();
      break;
    }
    // Each is a write to the journal, and a long queue moves often.
    if (*wait != told && Clock::now() >= next_telling) {
      told = *wait;
      job.recorder.Queued(told.position, told.reason);
      next_telling = After(kPositionInterval);
    }
    changed_.wait_until(lock, std::min(job.control.deadline(), After(kPositionInterval)));
  }
  return job.phase == Phase::kRunning;
}

void Jobs::Run(const std::shared_ptr<Active>& job) {
  {
    const std::jthread committer(
        [&](const std::stop_token& stop) { job->recorder.CommitInGroups(stop); });
    if (AwaitTurn(*job)) RunJob(machine_, job->spec, job->plan, job->control, job->recorder);
    // Before the end is seen, so that a job created in answer to it is not queued.
    const std::lock_guard lock(mutex_);
    job->phase = Phase::kOver;
    changed_.notify_all();
  }
  const v1::Job ended = job->recorder.End();
  if (Save(*job, ended) && listener_) listener_(ended);
  Forget(job);
}

// Holds on to the results for as long as the journal cannot take them.
bool Jobs::Save(Active& job, const v1::Job& ended) {
  absl::Status status = job.recorder.Commit();
  if (!status.ok()) {
    Log(Level::kError, "journal_write_failed", {{"job", job.id}, {"message", status.message()}});
  }
  for (bool last_try = false; !status.ok() && !last_try; status = job.recorder.Commit()) {
    std::unique_lock lock(mutex_);
    last_try =
        changed_.wait_until(lock, After(kCommitRetryInterval), [&] { return shutting_down_; });
  }
  Log(Level::kInfo, "job_ended",
      {{"job", job.id},
       {"state", v1::JobState_Name(ended.state())},
       {"verdict", Name(ended.verdict())}});
  return status.ok();
}

void Jobs::Forget(const std::shared_ptr<Active>& job) {
  const std::lock_guard lock(mutex_);
  active_.remove(job);
  changed_.notify_all();
}

absl::StatusOr<v1::Job> Jobs::Cancel(std::string_view id, std::string_view requester) {
  std::unique_lock lock(mutex_);
  const auto find = [&] { return std::ranges::find(active_, id, &Active::id); };
  if (const auto job = find(); job != active_.end()) {
    Log(Level::kInfo, "job_cancelled", {{"job", id}, {"requester", requester}});
    (*job)->control.Stop({v1::JOB_STATE_CANCELLED, "cancelled",
                          absl::StrCat("the job was cancelled by ", requester)});
    changed_.notify_all();
    changed_.wait_until(lock, After(kCancelWait), [&] { return find() == active_.end(); });
  }
  return journal_.Get(id);
}

Jobs::Load Jobs::load() {
  const std::lock_guard lock(mutex_);
  Load load;
  for (const std::shared_ptr<Active>& job : active_) {
    if (job->phase == Phase::kOver) continue;
    // One whose turn has come may still wait for a workload, or for another daemon's job.
    ++(job->phase == Phase::kQueued || job->recorder.waiting() ? load.queued : load.running);
  }
  return load;
}

void Jobs::Shutdown() {
  std::unique_lock lock(mutex_);
  shutting_down_ = true;
  for (const std::shared_ptr<Active>& job : active_) {
    job->control.Stop({v1::JOB_STATE_INTERRUPTED, "interrupted", "hipvetd was shut down"});
  }
  changed_.notify_all();
  changed_.wait(lock, [&] { return active_.empty(); });
}

}  // namespace hipvet::daemon
