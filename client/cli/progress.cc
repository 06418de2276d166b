#include "client/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/fleet_view.h"
#include "client/cli/text.h"
#include "client/fleet/trouble.h"
#include "client/report/phrases.h"
#include "client/report/safe_text.h"
#include "client/report/terminal.h"
#include "common/verdict.h"

namespace hipvet {
namespace {

// In a larger fleet only trouble gets a line, and only so much of it.
constexpr size_t kSmallFleet = 16;
constexpr int kMostLinesOfAKind = 30;
constexpr absl::Duration kBetweenPlainCounts = absl::Seconds(10);

bool IsLiveTerminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

size_t TerminalWidth() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 1 ? size.ws_col - 1 : 79;
}

HostProgress::State StateOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_CONFORMANT) return HostProgress::kConformant;
  return verdict == v1::VERDICT_NONCONFORMANT ? HostProgress::kFailing
                                              : HostProgress::kInconclusive;
}

class Progress final : public Observer {
 public:
  explicit Progress(const RunFile& file) : file_(file), hosts_(file.hosts().size()) {
    for (size_t position = 0; position < hosts_.size(); ++position) {
      const v1::StoredHost& host = file.hosts()[position];
      if (!AwaitsResults(host))
        hosts_[position] = {.state = StateOf(host.verdict()), .settled = true};
    }
    const v1::RunPlan* plan = file.FindPlan(file.header().plan_hash());
    const size_t inherited = std::ranges::count_if(file.hosts(), &v1::StoredHost::inherited);
    Say(absl::StrCat("run ", file.run().id(), ": ",
                     Counted(plan == nullptr ? 0 : plan->plan().cases_size(), "case"), " on ",
                     Counted(hosts_.size() - inherited, "host"), ", seed ",
                     file.run().spec().seed()));
    Draw({});
  }

  ~Progress() override { Draw({}); }

  void OnEvent(size_t position, const v1::Plan& plan, const v1::Event& event) override {
    HostProgress& host = hosts_[position];
    if (event.has_queued()) {
      host.state = HostProgress::kQueued;
      Say(position, waits_,
          absl::StrCat("queued at position ", event.queued().position(), ": ",
                       event.queued().reason()));
    } else if (event.has_started()) {
      const v1::Host& facts = event.started().host();
      host = {.state = HostProgress::kRunning, .planned = event.started().planned()};
      SayIfSmall(position,
                 absl::StrCat("started: ", DescribeGpus(facts), ", ", DescribeRuntime(facts)));
    } else if (event.finding().verdict() == v1::VERDICT_NONCONFORMANT) {
      NoteFailure(position, event.finding().message());
    }
    for (const v1::Result& result : event.results().results()) {
      host.outcomes += result.cases_size();
      if (VerdictOf(result.outcome()) != v1::VERDICT_NONCONFORMANT || result.cases().empty() ||
          std::cmp_greater_equal(result.cases(0), plan.cases_size())) {
        continue;
      }
      NoteFailure(position,
                  absl::StrCat(Name(result.outcome()), " ", plan.cases(result.cases(0)).name(),
                               result.has_gpu() ? absl::StrCat(" on GPU ", result.gpu()) : "", ": ",
                               result.reason()));
    }
  }

  void OnWaiting(size_t position, const v1::Finding& why) override {
    Say(position, waits_, absl::StrCat("waiting: ", why.message()));
  }

  void OnSettled(size_t position, const v1::HostRecord& record, v1::Verdict verdict) override {
    hosts_[position] = {.state = StateOf(verdict), .settled = true};
    for (const v1::Finding& finding : record.findings()) {
      if (IsAboutContact(finding)) return Say(position, misses_, finding.message());
    }
    if (hosts_.size() > 1) SayIfSmall(position, Name(verdict));
  }

  void OnCancel() override { Say("cancelling; Ctrl-C now stops waiting for the hosts"); }

  void OnTick() override {
    const absl::Duration elapsed = absl::Now() - start_;
    if (live_) return Draw(FleetView(hosts_, elapsed, TerminalWidth(), color_));
    if (elapsed >= next_counts_) {
      Say(absl::StrCat(PercentDone(hosts_), "% done: ", CountStates(hosts_)));
      next_counts_ = elapsed + std::max(kBetweenPlainCounts, elapsed / 10);
    }
    Draw({});
  }

 private:
  void Say(std::string_view line) { absl::StrAppend(&lines_, SafeText(line), "\n"); }

  // `said` counts the lines of this kind.
  void Say(size_t position, int& said, std::string_view text) {
    if (hosts_.size() <= kSmallFleet || ++said <= kMostLinesOfAKind) {
      Say(absl::StrCat(file_.hosts()[position].name(), ": ", text));
    } else if (said == kMostLinesOfAKind + 1) {
      Say("(more like that are left for the summary)");
    }
  }

  void SayIfSmall(size_t position, std::string_view text) {
    if (hosts_.size() <= kSmallFleet) Say(absl::StrCat(file_.hosts()[position].name(), ": ", text));
  }

  // Only a host's first gets a line.
  void NoteFailure(size_t position, std::string_view text) {
    if (std::exchange(hosts_[position].state, HostProgress::kFailing) != HostProgress::kFailing) {
      Say(position, failures_, text);
    }
  }

  // Replaces the last view with the lines that were said since, and then `view`.
  void Draw(const std::vector<std::string>& view) {
    std::string text = drawn_ == 0 ? "" : absl::StrCat("\r\x1b[", drawn_, "A\x1b[J");
    text += std::exchange(lines_, "");
    for (const std::string& line : view) absl::StrAppend(&text, line, "\n");
    drawn_ = view.size();
    std::cerr << text;
  }

  const RunFile& file_;
  const bool live_ = IsLiveTerminal();
  const bool color_ = WantsColor(STDERR_FILENO);
  const absl::Time start_ = absl::Now();
  std::vector<HostProgress> hosts_;
  absl::Duration next_counts_ = kBetweenPlainCounts;
  std::string lines_;
  size_t drawn_ = 0;
  int failures_ = 0;
  int waits_ = 0;
  int misses_ = 0;
};

}  // namespace

std::unique_ptr<Observer> ShowProgress(const RunFile& file) {
  return std::make_unique<Progress>(file);
}

}  // namespace hipvet
