#include "client/fleet/fan_out.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/fleet/fleet.h"
#include "client/fleet/host_run.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

using Phase = Fleet::Phase;

constexpr absl::Duration kSecond = absl::Seconds(1);

class Stager {
 public:
  Stager(RunFile& file, const FanOutOptions& options) : fleet_{.file = file, .options = options} {}

  absl::Status Run() {
    RunFile& file = fleet_.file;
    // A retry's conformant hosts have no part in its stages.
    std::vector<size_t> staged;
    std::vector<size_t> inherited;
    for (size_t position = 0; position < file.hosts().size(); ++position) {
      (file.hosts()[position].inherited() ? inherited : staged).push_back(position);
      fleet_.Count(file.hosts()[position]);
    }
    const v1::Staging& staging = file.header().staging();
    std::span<const size_t> rest = staged;
    const auto take = [&](size_t count) {
      const std::span<const size_t> stage = rest.first(std::min(count, rest.size()));
      rest = rest.subspan(stage.size());
      return stage;
    };
    RunCanaries(take(staging.canary()));
    while (!rest.empty()) RunStage(take(staging.wave() > 0 ? staging.wave() : rest.size()));
    RunStage(inherited);

    RETURN_IF_ERROR(fleet_.error);
    if (fleet_.rejections > 0 && fleet_.rejections == staged.size()) return fleet_.rejection;
    const bool settled = std::ranges::all_of(file.hosts(), &v1::StoredHost::verdict);
    return settled ? file.End() : absl::OkStatus();
  }

 private:
  void RunCanaries(std::span<const size_t> canaries) {
    RunStage(canaries);
    for (const size_t position : canaries) {
      const v1::StoredHost& canary = fleet_.file.hosts()[position];
      if (canary.verdict() == v1::VERDICT_CONFORMANT) continue;
      fleet_.stop_reason = absl::StrCat("the canary ", canary.name(), " is not conformant");
      return;
    }
  }

  void RunStage(std::span<const size_t> positions) {
    if (positions.empty()) return;
    next_look_ = absl::InfinitePast();  // The last stage may have ended by being cancelled.
    NoticeCancel();
    for (const size_t position : positions) {
      if (fleet_.options.renew || AwaitsResults(fleet_.file.hosts()[position])) {
        fleet_.loop.Spawn(RunHost(fleet_, position));
      }
    }
    fleet_.loop.Run([this] {
      NoticeCancel();
      for (Observer* observer : fleet_.options.observers) observer->OnTick();
    });
  }

  void NoticeCancel() {
    const absl::Time now = absl::Now();
    std::atomic<bool>* const interrupt = fleet_.options.interrupt;
    const bool interrupted = interrupt != nullptr && interrupt->exchange(false);
    if (fleet_.phase != Phase::kRunning) {
      // One Ctrl-C can arrive twice: from the terminal, and passed on by a wrapper.
      if (interrupted && now > cancelled_at_ + kSecond) fleet_.Enter(Phase::kAbandoning);
      return;
    }
    if (interrupted) {
      fleet_.file.RequestCancel().IgnoreError();  // A full disk must not keep the jobs running.
    } else if (now < next_look_) {
      return;
    } else {
      next_look_ = now + kSecond / 4;
      if (!fleet_.file.CancelRequested().value_or(false)) return;
    }
    cancelled_at_ = now;
    fleet_.Enter(Phase::kCancelling);
    for (Observer* observer : fleet_.options.observers) observer->OnCancel();
  }

  Fleet fleet_;
  absl::Time next_look_ = absl::InfinitePast();
  absl::Time cancelled_at_ = absl::InfinitePast();
};

}  // namespace

absl::Status FanOut(RunFile& file, const FanOutOptions& options) {
  return Stager(file, options).Run();
}

}  // namespace hipvet
