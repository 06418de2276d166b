#ifndef HIPVET_CLIENT_FLEET_FLEET_H_
#define HIPVET_CLIENT_FLEET_FLEET_H_

#include <string>

#include "absl/container/flat_hash_set.h"
#include "client/fleet/fan_out.h"
#include "client/fleet/loop.h"
#include "client/fleet/window.h"

namespace hipvet {

// What the hosts of one run share.
struct Fleet {
  enum class Phase { kRunning, kCancelling, kAbandoning };

  // Moves on to a later phase, and has every host notice.
  void Enter(Phase later);
  // If `status` is an error, abandons the run for it. The jobs go on.
  bool Check(const absl::Status& status);
  // Saves what a host has answered so far.
  void Save(size_t position, const v1::HostRecord& record);
  // Saves all that a host will answer, with its verdict.
  void Settle(size_t position, v1::HostRecord& record);
  // Counts a host towards the limit of failures.
  void Count(const v1::StoredHost& host);
  v1::Verdict Judge(const v1::HostRecord& record) const;

  RunFile& file;
  const FanOutOptions& options;
  Loop loop;
  Window window{loop, options.network.window};

  Phase phase = Phase::kRunning;
  absl::Status error;
  // Why no more hosts start. Empty while they may.
  std::string stop_reason;
  absl::flat_hash_set<std::string> failed;
  // The hosts that held the request to be invalid, and one's words.
  size_t rejections = 0;
  absl::Status rejection;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_FLEET_H_
