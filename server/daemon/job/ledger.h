#ifndef HIPVET_SERVER_DAEMON_JOB_LEDGER_H_
#define HIPVET_SERVER_DAEMON_JOB_LEDGER_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "hipvet/v1/job.pb.h"
#include "server/host/finding.h"  // IWYU pragma: export

namespace hipvet::daemon {

// Where and when a case has an outcome. Whole-host cases have no GPU.
struct Slot {
  uint32_t attempt = 1;
  std::optional<uint32_t> gpu;

  auto operator<=>(const Slot&) const = default;
};

inline uint32_t Attempts(const v1::JobSpec& spec) { return std::max(spec.repeat(), 1U); }

// A result without cases.
v1::Result MakeResult(v1::Outcome outcome, std::string_view reason);
void Place(Slot slot, v1::Result& result);

// Which of a job's planned outcomes are still owed.
class Ledger {
 public:
  Ledger(const v1::Plan& plan, uint32_t attempts) : plan_(plan), attempts_(attempts) {}

  // Until there are some, every case is owed once an attempt, without a GPU.
  void SetGpus(std::vector<uint32_t> gpus) { gpus_ = std::move(gpus); }
  const std::vector<uint32_t>& gpus() const { return gpus_; }

  uint64_t Planned() const;
  // In the order of their attempts.
  std::vector<Slot> Slots() const;
  std::vector<uint32_t> Owed(Slot slot) const;

  void Add(const v1::Result& result);

 private:
  bool Belongs(const v1::Case& c, Slot slot) const;

  const v1::Plan& plan_;
  const uint32_t attempts_;
  std::vector<uint32_t> gpus_;
  std::map<Slot, std::vector<bool>> settled_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_JOB_LEDGER_H_
