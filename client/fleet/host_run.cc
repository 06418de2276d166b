#include "client/fleet/host_run.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/analysis/expectations.h"
#include "client/fleet/record.h"
#include "client/fleet/trouble.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

using Phase = Fleet::Phase;

constexpr absl::Duration kFirstPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Seconds(2);
// How long past its timeout a job may take to wind up.
constexpr absl::Duration kOvertime = absl::Minutes(2);
// Whoever sends SIGTERM sends SIGKILL soon after, and the reports must be written by then.
constexpr absl::Duration kCancelConnect = absl::Seconds(5);
constexpr int kRetriesOfBrokenRequest = 2;
constexpr size_t kLargestRecord = size_t{1} << 30;

// What keeps a host from being ready for its job, if anything.
std::optional<v1::Finding> Unready(const v1::Expectations& expectations,
                                   const v1::DescribeHostResponse& described) {
  for (const v1::Finding& finding : described.findings()) {
    if (finding.verdict() == v1::VERDICT_NONCONFORMANT) return finding;
  }
  if (described.host().runtime().devices().empty()) return MakeFinding("no_gpu", "it shows no GPU");
  const std::vector<v1::Finding> missed = CheckExpectations(expectations, described.host());
  if (!missed.empty()) return missed.front();
  return std::nullopt;
}

// A host is seen through in visits. Each takes a place in the window and a new connection, and
// between them the host's record is in the run file alone.
class HostRun {
 public:
  HostRun(Fleet& fleet, size_t position)
      : fleet_(fleet),
        position_(position),
        wait_until_(absl::Now() +
                    absl::Milliseconds(fleet.file.header().staging().wait_milliseconds())),
        asked_(fleet.options.taken_over) {}

  Task<> Run() {
    for (bool first = true;; first = false) {
      std::optional<absl::Duration> pause;
      {
        co_await fleet_.window.Enter();
        const Window::Place place(fleet_.window);
        turn_end_ = first ? fleet_.window.EndOfFirstTurn() : absl::InfiniteFuture();
        pause = co_await Visit(first);
      }
      if (!pause) co_return;
      if (phase_ == fleet_.phase) co_await fleet_.loop.Sleep(*pause);
    }
  }

 private:
  const v1::Run& run() const { return fleet_.file.run(); }
  bool cancelling() const { return phase_ == Phase::kCancelling; }
  bool collected() const {
    return record_->has_job() && (HasEnded(record_->job()) || record_->job().id() != run().id());
  }

  // How long to wait before the next visit, if there is to be one.
  Task<std::optional<absl::Duration>> Visit(bool first) {
    phase_ = fleet_.phase;
    v1::HostRecord record;
    record_ = &record;
    if (phase_ == Phase::kAbandoning || !fleet_.Check(fleet_.file.Load(position_, record))) {
      co_return std::nullopt;
    }
    if (first) confirm_ = fleet_.options.renew && collected();
    google::protobuf::erase_if(*record.mutable_findings(), IsAboutContact);
    const uint64_t last_event = record.job().last_event();

    const absl::Status status = co_await Converse();
    const std::optional<absl::Duration> pause = status.ok() ? std::nullopt : Recover(status);
    const bool detached = status.ok() && fleet_.options.detach && record.has_job() && !collected();
    if (!pause && !detached) {
      fleet_.Settle(position_, record);
    } else if (record.job().last_event() != last_event) {
      fleet_.Save(position_, record);
    }
    co_return pause;
  }

  Task<absl::Status> Converse() {
    if (!record_->has_job() &&
        (cancelling() ? !asked_ : !fleet_.stop_reason.empty() && !accepted_)) {
      co_return LeaveOut();
    }
    absl::StatusOr<InventoryHost> host = fleet_.options.local_daemon
                                             ? *fleet_.options.local_daemon
                                             : InventoryHost::Parse(record_->address());
    if (!host.ok()) co_return host.status();
    host->name = record_->name();
    const bool hurried = cancelling() && !fleet_.options.taken_over;
    Connection connection(fleet_.loop, fleet_.options.network, *host,
                          hurried ? absl::Now() + kCancelConnect : turn_end_);

    if (!record_->has_job() && !accepted_ && !cancelling() && absl::Now() < wait_until_) {
      const absl::Status ready = co_await AwaitReady(connection);
      if (!ready.ok()) co_return ready;
      if (!fleet_.stop_reason.empty()) co_return LeaveOut();
    }
    while (!collected()) {
      const absl::Status status = co_await Follow(connection);
      if (absl::IsNotFound(status) && cancelling() && !record_->has_job()) co_return LeaveOut();
      if (!status.ok() || fleet_.options.detach) co_return status;
    }
    if (!confirm_) co_return absl::OkStatus();
    co_return co_await Confirm(connection);
  }

  absl::Status LeaveOut() {
    *record_->add_findings() = MakeFinding(
        kind::kLeftOut,
        absl::StrCat("not run: ", cancelling() ? "the run was cancelled" : fleet_.stop_reason));
    return absl::OkStatus();
  }

  // ABORTED ends a visit that should be made again.
  absl::Status CheckPhase() const {
    return phase_ == fleet_.phase ? absl::OkStatus() : absl::AbortedError("interrupted");
  }

  Task<absl::Status> AwaitReady(Connection& connection) {
    const auto described = co_await connection.DescribeHost();
    if (!described.ok()) co_return described.status();
    const std::optional<v1::Finding> why = Unready(run().expectations(), *described);
    if (!why) co_return CheckPhase();
    SayWaiting(*why);
    unready_ = true;
    co_return absl::AbortedError("not ready");
  }

  // Asks after the job, and watches it for a while. Asking again shows that a quiet host is alive.
  Task<absl::Status> Follow(Connection& connection) {
    if (const absl::Status status = CheckPhase(); !status.ok()) co_return status;
    absl::StatusOr<v1::Job> job;
    if (cancelling()) {
      job = co_await connection.CancelJob(run().id());
    } else if (record_->has_job()) {
      job = co_await connection.GetJob(run().id());
    } else {
      asked_ = true;
      job = co_await connection.CreateJob(run().id(), run().spec());
    }
    if (!job.ok()) co_return job.status();
    if (job->id() != run().id()) co_return absl::DataLossError("it answered with another job");
    if (!std::exchange(accepted_, true)) {
      // Connecting may have used the turn up, and hanging up now would waste the handshake.
      if (turn_end_ != absl::InfiniteFuture()) turn_end_ = fleet_.window.EndOfFirstTurn();
      confirm_ = fleet_.options.renew && HasEnded(*job);
      if (run().spec().has_timeout()) {
        give_up_ = absl::Now() + absl::Seconds(run().spec().timeout().seconds()) + kOvertime;
      }
    }
    if (!record_->has_job()) {
      const absl::Status status = co_await LearnPlan(connection, job->plan_hash());
      if (!status.ok()) co_return status;
      BeginRecord(*std::move(job), *record_);
      fleet_.Save(position_, *record_);
    }
    if (const absl::Status status = CheckPhase(); !status.ok() || fleet_.options.detach) {
      co_return status;
    }
    if (absl::Now() > give_up_) co_return absl::OutOfRangeError("the job outlasted its timeout");

    const absl::Time until =
        std::min(turn_end_, absl::Now() + fleet_.options.network.connect_timeout);
    const auto take = [this](v1::Event& event) { return Take(event); };
    const absl::Status status =
        co_await connection.WatchJob(run().id(), record_->job().last_event(), until, take);
    if (collected() && !absl::IsDataLoss(status)) co_return absl::OkStatus();
    if (status.ok()) co_return absl::DataLossError("its events stopped before the last");
    if (absl::Now() < until - kFirstPause || until == turn_end_) co_return status;
    Reached();
    co_return absl::OkStatus();
  }

  Task<absl::Status> LearnPlan(Connection& connection, std::string hash) {
    if (fleet_.file.FindPlan(hash) == nullptr) {
      auto listed = co_await connection.ListCases(run().id());
      if (!listed.ok()) co_return listed.status();
      if (listed->plan().hash() != hash) co_return absl::DataLossError("it gave another plan");
      v1::RunPlan plan;
      *plan.mutable_plan() = std::move(*listed->mutable_plan());
      *plan.mutable_scenarios() = std::move(*listed->mutable_scenarios());
      fleet_.Check(fleet_.file.AddPlan(plan));
    }
    if (hash != fleet_.file.header().plan_hash()) {
      *record_->add_findings() =
          MakeFinding(kind::kOtherRelease, "it runs another release of hipvet, with other cases",
                      v1::VERDICT_CONFORMANT);
    }
    co_return absl::OkStatus();
  }

  absl::Status Take(v1::Event& event) {
    RETURN_IF_ERROR(CheckNext(event, *record_));
    bytes_ += event.ByteSizeLong();
    if (bytes_ > kLargestRecord) return absl::DataLossError("its results exceed 1 GiB");
    const v1::RunPlan* plan = fleet_.file.FindPlan(record_->job().plan_hash());
    if (plan == nullptr) return absl::DataLossError("its plan is not in the run's file");
    for (Observer* observer : fleet_.options.observers) {
      observer->OnEvent(position_, plan->plan(), event);
    }
    AddEvent(std::move(event), *record_);
    Reached();
    return absl::OkStatus();
  }

  // Marks results from before this client as stale, if their host is no longer the same.
  Task<absl::Status> Confirm(Connection& connection) {
    if (!record_->has_host()) co_return absl::OkStatus();
    const auto described = co_await connection.DescribeHost();
    if (!described.ok()) co_return described.status();
    const std::string change = DescribeChange(record_->host(), described->host());
    if (!change.empty()) {
      *record_->add_findings() = MakeFinding(
          kind::kStale, absl::StrCat("its results are stale: ", change, "; use a new --run-id"));
    }
    co_return absl::OkStatus();
  }

  void Reached() {
    lost_since_ = absl::InfiniteFuture();
    pause_ = kFirstPause;
    waiting_for_.clear();
  }

  void SayWaiting(const v1::Finding& why) {
    if (std::exchange(waiting_for_, why.kind()) == why.kind()) return;
    for (Observer* observer : fleet_.options.observers) observer->OnWaiting(position_, why);
  }

  // When to come back after a visit has failed. If never, the record says why.
  std::optional<absl::Duration> Recover(const absl::Status& status) {
    const absl::Time now = absl::Now();
    const bool transient = IsTransient(status) || (accepted_ && absl::IsResourceExhausted(status));
    if (phase_ != fleet_.phase || (transient && now >= turn_end_ - kFirstPause)) {
      return absl::ZeroDuration();
    }
    const bool in_mid_job = record_->has_job() && !collected();
    absl::Time patience = wait_until_;
    if (in_mid_job) {
      lost_since_ = std::min(lost_since_, now);
      patience = std::max(patience, lost_since_ + fleet_.options.reconnect_timeout);
    }
    const absl::Duration pause = std::exchange(pause_, std::min(2 * pause_, kLongestPause));
    if (std::exchange(unready_, false)) return std::min(kLongestPause, patience - now);
    if (transient && !cancelling() && now < patience) {
      SayWaiting(Explain(status));
      return std::min(pause, patience - now);
    }
    if (IsBrokenConnection(status) && broken_requests_++ < kRetriesOfBrokenRequest) return pause;
    GiveUp(status, in_mid_job);
    return std::nullopt;
  }

  void GiveUp(const absl::Status& status, bool in_mid_job) {
    v1::Finding finding = Explain(status);
    if (absl::IsAlreadyExists(status)) {
      fleet_.Check(absl::AlreadyExistsError(absl::StrCat(record_->name(), " already has a job '",
                                                         run().id(), "' with other arguments")));
    } else if (absl::IsInvalidArgument(status)) {
      ++fleet_.rejections;
      fleet_.rejection = absl::InvalidArgumentError(finding.message());
    } else if (in_mid_job && finding.kind() != kind::kProtocol) {
      const std::string_view why = absl::IsNotFound(status)     ? "hipvetd no longer has the job"
                                   : absl::IsOutOfRange(status) ? status.message()
                                                                : finding.message();
      finding = MakeFinding(kind::kLost, absl::StrCat("lost in mid-job: ", why));
    } else if (collected() && confirm_) {
      finding = MakeFinding(kind::kStale,
                            absl::StrCat("its earlier results may be stale: ", finding.message()));
    }
    *record_->add_findings() = std::move(finding);
  }

  Fleet& fleet_;
  const size_t position_;
  const absl::Time wait_until_;

  // Of the visit in progress.
  v1::HostRecord* record_ = nullptr;
  Phase phase_ = Phase::kRunning;
  absl::Time turn_end_;
  bool unready_ = false;

  bool asked_;             // The host may have the job.
  bool accepted_ = false;  // It has told this client that it does.
  bool confirm_ = false;   // The job had ended before this client came.
  absl::Time give_up_ = absl::InfiniteFuture();
  absl::Time lost_since_ = absl::InfiniteFuture();
  absl::Duration pause_ = kFirstPause;
  int broken_requests_ = 0;
  size_t bytes_ = 0;
  std::string waiting_for_;
};

}  // namespace

Task<> RunHost(Fleet& fleet, size_t position) {
  HostRun host(fleet, position);
  co_await host.Run();
}

}  // namespace hipvet
