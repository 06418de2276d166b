#ifndef HIPVET_SERVER_DAEMON_JOB_RECORDER_H_
#define HIPVET_SERVER_DAEMON_JOB_RECORDER_H_

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/verdict.h"
#include "hipvet/v1/job.pb.h"
#include "server/daemon/job/control.h"
#include "server/daemon/job/ledger.h"
#include "server/daemon/journal/journal.h"

namespace hipvet::daemon {

// Turns what happens in a job into numbered events, and commits them in groups. Thread-safe.
class Recorder {
 public:
  // The job is stopped if its events exceed `max_bytes`, or cannot be written.
  Recorder(Journal& journal, Control& control, v1::Job job, const v1::Plan& plan, size_t max_bytes);

  // Takes account of an event that an earlier daemon committed.
  void Restore(const v1::Event& event);
  // Only while no other thread records.
  const Ledger& ledger() const { return ledger_; }

  void Queued(uint32_t position, std::string_view reason);
  void Running();
  // Whether Queued was the later of those two.
  bool waiting();
  void Started(const v1::Host& host, const std::vector<uint32_t>& gpus);
  void Add(v1::Result result);
  // Unless the job has it already.
  void Add(const v1::Finding& finding);
  void FaultFired();
  void SetFinalGpus(const google::protobuf::RepeatedPtrField<v1::Gpu>& gpus);

  // Settles the cases that are still owed as not run, and gives the job its verdict.
  v1::Job End();

  // Writes what has been recorded. After a failure it is all kept for the next try.
  absl::Status Commit();
  // Commits soon after anything is recorded, until asked to stop.
  void CommitInGroups(const std::stop_token& stop);

 private:
  v1::Event& NewEvent();
  void Changed();
  void AddResult(v1::Result result);
  void AddFinding(const v1::Finding& finding);
  void Count(const v1::Result& result);
  void Count(const v1::Finding& finding);

  Journal& journal_;
  Control& control_;
  const v1::Plan& plan_;
  const size_t max_bytes_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool dirty_ = false;
  v1::Job job_;
  Ledger ledger_;
  Tally tally_;
  std::set<std::string> findings_;  // Serialized.
  std::string explanation_;         // The first finding that keeps the host from conforming.
  std::string waiting_for_;
  v1::Event::Ended ended_;
  std::vector<v1::Event> recorded_;
  // The results in the last of `recorded_`, by all that they say besides their cases.
  std::map<std::string, v1::Result*> open_results_;
  size_t open_bytes_ = 0;

  std::mutex commit_mutex_;  // Taken before `mutex_`.
  std::vector<v1::Event> unwritten_;
  size_t bytes_ = 0;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_RECORDER_H_
