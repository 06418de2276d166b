#include "server/harness/gate.h"

#include <sys/prctl.h>

#include <chrono>
#include <cstdlib>

namespace hipvet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kClosedRounds = 2;
constexpr absl::Duration kShortPatience = absl::Milliseconds(100);
constexpr absl::Duration kLongPatience = absl::Seconds(3);
constexpr std::chrono::microseconds kPoll(25);

}  // namespace

Gate::Gate(kernels::GateCells& cells, int round, absl::Duration patience)
    : cells_(cells), round_(round) {
  cells_ = {.open = round == 0};
  if (round > 0) watcher_ = std::jthread([this, patience] { Watch(patience); });
}

// It polls rather than being woken, since waking it could cost the scenario its turn on the CPU
// just when it must be quick.
void Gate::Watch(absl::Duration patience) {
  prctl(PR_SET_TIMERSLACK, 1000);
  const Clock::time_point expiry = Clock::now() + absl::ToChronoNanoseconds(patience);
  while (Cell(cells_.open) == 0) {
    if (const int64_t delay = delay_nanoseconds_; delay >= 0) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(delay));
      break;
    }
    if (Clock::now() > expiry) {
      Cell(cells_.expired) = 1;
      break;
    }
    std::this_thread::sleep_for(kPoll);
  }
  Open();
}

absl::Status Gate::VerifyPending(std::string_view call, absl::FunctionRef<hipError_t()> query,
                                 Site site) {
  if (Expired())
    return CannotJudge("a call that usually returns at once blocked until the gate expired");
  const hipError_t answer = query();
  if (round_ == 0) return absl::OkStatus();
  if (Expired()) {
    return Failure(
        absl::StrCat(call.substr(0, call.find('(')), " waited for the work instead of answering"),
        site);
  }
  return VerifyCode(call, answer, hipErrorNotReady, site);
}

absl::Status Gate::Rounds(Trial& t, hipStream_t stream, absl::Duration patience, Body body) {
  for (int round = 0; round <= kClosedRounds; ++round) {
    ASSIGN_OR_RETURN(uint32_t* words, t.SharedWords(sizeof(kernels::GateCells) / sizeof(uint32_t)));
    Gate gate(*reinterpret_cast<kernels::GateCells*>(words), round, patience * t.slowness());
    RETURN_IF_ERROR(t.Launch(kernels::kHoldStream, kOneThread, stream, &gate.cells_));
    RETURN_IF_ERROR(body(gate));
    gate.Open();
    HIP_TRY(hipDeviceSynchronize());
  }
  return absl::OkStatus();
}

absl::Status Gate::Delay(Trial& t, hipStream_t stream, Body body) {
  return Rounds(t, stream, kShortPatience, body);
}

absl::Status Gate::Hold(Trial& t, hipStream_t stream, Body body) {
  for (const std::string_view variable : SerializingVariables(t.release())) {
    const char* value = std::getenv(std::string(variable).c_str());
    if (value != nullptr && *value != '\0' && value != std::string_view("0")) {
      return Unsupported(absl::StrCat(variable, " makes the runtime's calls wait"));
    }
  }
  return Rounds(t, stream, kLongPatience, body);
}

}  // namespace hipvet
