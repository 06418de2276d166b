// Creating and destroying streams, and what that leaves behind.
#include <time.h>

#include <filesystem>

#include "absl/time/clock.h"
#include "server/harness/gate.h"
#include "server/harness/host_memory.h"
#include "server/harness/scenario.h"
#include "server/harness/stopwatch.h"
#include "server/harness/streams.h"
#include "server/scenarios/relay.h"

namespace hipvet {
namespace {

using enum StreamKind;

SCENARIO("stream/destroy_pending",
         "Work that is pending on a stream still runs when the stream is destroyed.",
         .source = "hip_runtime_api.h: hipStreamDestroy", .over = {EveryCreatedStream()}) {
  ASSIGN_OR_RETURN(hipEvent_t opened, NewEvent(t, hipEventDisableTiming));
  ASSIGN_OR_RETURN(hipStream_t gated, NewStream(t, kNonBlocking));
  return Gate::Delay(t, gated, [&](Gate& gate) -> absl::Status {
    ASSIGN_OR_RETURN(hipStream_t stream, CreateStream(t, t[EveryCreatedStream()]));
    HIP_TRY(hipEventRecord(opened, gated));
    HIP_TRY(hipStreamWaitEvent(stream, opened, 0));
    ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, stream, gate.round()));
    gate.OpenAfter();
    HIP_TRY(hipStreamDestroy(stream));
    HIP_TRY(hipDeviceSynchronize());
    VERIFY(relay.Arrived(), "the work of a destroyed stream was lost");
    return absl::OkStatus();
  });
}

// Nine streams of mixed priority, each used, and destroyed in a random order.
absl::Status Churn(Trial& t) {
  constexpr StreamKind kKinds[] = {kHighPriority, kCreated, kLowPriority};
  std::vector<hipStream_t> streams;
  std::vector<Relay> relays;
  for (int i = 0; i < 9; ++i) {
    ASSIGN_OR_RETURN(hipStream_t stream, CreateStream(t, kKinds[i % 3]));
    VERIFY(std::ranges::count(streams, stream) == 0, "two live streams have the same handle");
    ASSIGN_OR_RETURN(const Relay relay, Relay::Through(t, stream, i));
    streams.push_back(stream);
    relays.push_back(relay);
  }
  for (; !streams.empty(); streams.pop_back()) {
    std::swap(streams[t.RandomBelow(streams.size())], streams.back());
    HIP_TRY(hipStreamDestroy(streams.back()));
  }
  HIP_TRY(hipDeviceSynchronize());
  VERIFY(std::ranges::all_of(relays, &Relay::Arrived), "a stream's work was lost");
  return t.Recycle();
}

const Parameter<int> kRounds("rounds", {{"4", 4}, {"100", 100, Suite::kStandard}});

SCENARIO(
    "stream/churn", "Streams of mixed priority can be created, used and destroyed again and again.",
    .source = "hip_runtime_api.h: hipStreamCreateWithPriority, hipStreamDestroy; ROCm/hip#3367",
    .over = {kRounds}) {
  for (int round = 0; round < t[kRounds]; ++round) {
    At("round=", round);
    RETURN_IF_ERROR(Churn(t));
  }
  return absl::OkStatus();
}

double ResidentKiB() { return NumberAfter("/proc/self/status", "VmRSS:"); }

double Descriptors() {
  std::error_code unreadable;
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd", unreadable));
}

SCENARIO("stream/growth",
         "Thousands of cross-stream waits and short-lived streams stay correct. What they leave "
         "behind is recorded.",
         .source = "hip_runtime_api.h: hipStreamWaitEvent, hipStreamDestroy; ROCm/ROCm#5948",
         .suite = Suite::kStandard) {
  ASSIGN_OR_RETURN(hipStream_t other, NewStream(t, kNonBlocking));
  ASSIGN_OR_RETURN(hipEvent_t event, NewEvent(t, hipEventDisableTiming));
  std::vector<double> memory;
  std::vector<double> descriptors;
  for (int sample = 0; sample < 7; ++sample) {
    const double memory_before = ResidentKiB();
    const double descriptors_before = Descriptors();
    for (int wait = 0; wait < 500; ++wait) {
      ASSIGN_OR_RETURN(const Relay relay, Relay::Send(t, t.stream()));
      HIP_TRY(hipEventRecord(event, t.stream()));
      HIP_TRY(hipStreamWaitEvent(other, event, 0));
      RETURN_IF_ERROR(relay.Fetch(other, Relay::By::kKernel));
      HIP_TRY(hipStreamSynchronize(other));
      VERIFY(relay.Arrived(), "the stream did not wait for the event");
    }
    for (int round = 0; round < 5; ++round) RETURN_IF_ERROR(Churn(t));
    memory.push_back(ResidentKiB() - memory_before);
    descriptors.push_back(Descriptors() - descriptors_before);
  }
  t.Observe("memory_per_500_waits", memory, "KiB", Better::kNeither);
  t.Observe("descriptors_per_45_streams", descriptors, "", Better::kNeither);
  return absl::OkStatus();
}

double CpuSeconds() {
  timespec used = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(used));
}

SCENARIO("stream/idle_cpu",
         "Work completes. How much CPU the process then uses while idle is recorded.",
         .source = "hip_runtime_api.h: hipStreamSynchronize; ROCm/TheRock#7051",
         .suite = Suite::kStandard) {
  RETURN_IF_ERROR(Churn(t));
  std::vector<double> percentages;
  for (int sample = 0; sample < 5; ++sample) {
    const Stopwatch stopwatch;
    const double before = CpuSeconds();
    absl::SleepFor(absl::Milliseconds(40));
    percentages.push_back(std::round((CpuSeconds() - before) / stopwatch.Seconds() * 100));
  }
  t.Observe("cpu", percentages, "% of a core", Better::kNeither);
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
