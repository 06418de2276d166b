// Seeded programs of copies, memsets, kernels and events over several streams, against a model.
#include <cstring>

#include "absl/time/clock.h"
#include "server/harness/scenario.h"
#include "server/harness/streams.h"

namespace hipvet {
namespace {

// Any step may touch any buffer from any stream. Events order each buffer's steps as they were
// made, so the model can simply take them in turn.
class Program {
 public:
  explicit Program(Trial& t) : t_(t) {}

  absl::Status Prepare() {
    using enum StreamKind;
    for (const StreamKind kind :
         {kNull, kPerThread, kCreated, kNonBlocking, kHighPriority, kLowPriority}) {
      ASSIGN_OR_RETURN(streams_.emplace_back(), NewStream(t_, kind));
    }
    for (Slot& slot : slots_) {
      ASSIGN_OR_RETURN(slot.event, NewEvent(t_, hipEventDisableTiming));
    }
    return absl::OkStatus();
  }

  absl::Status Run(int steps) {
    for (size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      ASSIGN_OR_RETURN(slot.buffer, t_.Filled(i < kOnDevice ? Memory::kDevice : Memory::kPinned,
                                              kBytes, t_.NewPattern()));
      ASSIGN_OR_RETURN(slot.model, t_.ModelOf(slot.buffer));
    }
    for (int step = 0; step < steps; ++step) RETURN_IF_ERROR(Step());
    HIP_TRY(hipDeviceSynchronize());
    for (const Slot& slot : slots_) RETURN_IF_ERROR(t_.ExpectMatches(slot.buffer, slot.model));
    return t_.Recycle();
  }

 private:
  static constexpr size_t kBytes = 32 * kKiB;
  static constexpr size_t kOnDevice = 4;

  struct Slot {
    Buffer buffer, model;
    hipEvent_t event = nullptr;  // After its latest step.
  };

  absl::Status Step() {
    hipStream_t stream = streams_[t_.RandomBelow(streams_.size())];
    const size_t first = t_.RandomBelow(kOnDevice);
    Slot* to = &slots_[first];
    Slot* from = &slots_[(first + 1 + t_.RandomBelow(slots_.size() - 1)) % slots_.size()];
    if (t_.RandomBelow(2) == 0) std::swap(to, from);
    HIP_TRY(hipStreamWaitEvent(stream, to->event, 0));
    HIP_TRY(hipStreamWaitEvent(stream, from->event, 0));
    RETURN_IF_ERROR(Work(*to, *from, stream));
    HIP_TRY(hipEventRecord(to->event, stream));
    HIP_TRY(hipEventRecord(from->event, stream));
    if (!OnHost(to->buffer.memory) || t_.RandomBelow(4) != 0) return absl::OkStatus();
    // Now and then the host looks, before later steps can overwrite a mistake.
    if (t_.RandomBelow(2) == 0) {
      HIP_TRY(hipEventSynchronize(to->event));
    } else {
      HIP_TRY(hipStreamSynchronize(stream));
    }
    return t_.ExpectMatches(to->buffer, to->model);
  }

  absl::Status Work(const Slot& to, const Slot& from, hipStream_t stream) {
    const size_t bytes = 1 + t_.RandomBelow(kBytes >> t_.RandomBelow(10));
    const size_t to_at = t_.RandomBelow(kBytes - bytes + 1);
    const size_t from_at = t_.RandomBelow(kBytes - bytes + 1);
    const uint32_t value = t_.Random();
    const size_t choice = t_.RandomBelow(4);
    if (choice == 0 && !OnHost(to.buffer.memory)) {
      HIP_TRY(hipMemsetAsync(to.buffer.data + to_at, value & 0xff, bytes, stream));
      std::memset(to.model.data + to_at, value & 0xff, bytes);
    } else if (choice == 1 && bytes >= 4 && !OnHost(to.buffer.memory) &&
               !OnHost(from.buffer.memory)) {
      RETURN_IF_ERROR(t_.Launch(kernels::kMixWords, ThreadsFor(bytes / 4), stream,
                                to.buffer.As<uint32_t>() + to_at / 4,
                                from.buffer.As<uint32_t>() + from_at / 4, bytes / 4, value));
      MixOnHost(to.model.As<uint32_t>() + to_at / 4, from.model.As<uint32_t>() + from_at / 4,
                bytes / 4, value);
    } else {
      HIP_TRY(hipMemcpyAsync(to.buffer.data + to_at, from.buffer.data + from_at, bytes,
                             Direction(from.buffer.memory, to.buffer.memory), stream));
      std::memcpy(to.model.data + to_at, from.model.data + from_at, bytes);
    }
    return absl::OkStatus();
  }

  Trial& t_;
  std::vector<hipStream_t> streams_;
  std::array<Slot, kOnDevice + 2> slots_;
};

constexpr int kSteps = 200;
constexpr std::string_view kSource =
    "hip_runtime_api.h: hipStreamWaitEvent, hipMemcpyAsync, hipMemsetAsync";

absl::Status RunPrograms(Trial& t, absl::FunctionRef<bool(int)> enough) {
  Program program(t);
  RETURN_IF_ERROR(program.Prepare());
  for (int done = 0; done == 0 || !enough(done); ++done) {
    At("program=", done);
    RETURN_IF_ERROR(program.Run(kSteps));
  }
  return absl::OkStatus();
}

const Parameter<int> kPrograms("programs", {{"1", 1}, {"100", 100, Suite::kStandard}});

SCENARIO(
    "stream/random_programs",
    "Random work over six streams, ordered only by events, gives the result of doing it in turn.",
    .source = kSource, .over = {kPrograms}) {
  return RunPrograms(t, [&](int done) { return done == t[kPrograms]; });
}

SCENARIO("stream/soak", "Random programs stay right for as long as the job's duration.",
         .source = kSource, .suite = Suite::kSoak, .open_ended = true) {
  const absl::Time end = absl::Now() + t.conditions().duration;
  return RunPrograms(t, [&](int /*done*/) { return absl::Now() >= end; });
}

}  // namespace
}  // namespace hipvet
