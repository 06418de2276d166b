#include "server/harness/scenario.h"
#include "server/harness/stopwatch.h"
#include "server/harness/streams.h"

namespace hipvet {
namespace {

enum class Timed { kLaunch, kSynchronize, kEvent, kCreate };

const Parameter<Timed> kTimed("of", {{"launch", Timed::kLaunch},
                                     {"synchronize", Timed::kSynchronize},
                                     {"event", Timed::kEvent},
                                     {"create", Timed::kCreate}});

// A launch is timed alone; a wait with the launch before it; a stream with its first use and its
// end.
absl::Status Once(Trial& t, Timed timed, hipEvent_t event, uint32_t* stamp, uint32_t value) {
  hipStream_t stream = t.stream();
  if (timed == Timed::kCreate) HIP_TRY(hipStreamCreate(&stream));
  RETURN_IF_ERROR(t.Launch(kernels::kStamp, kOneThread, stream, stamp, value));
  if (timed == Timed::kLaunch) return absl::OkStatus();
  if (timed == Timed::kEvent) {
    HIP_TRY(hipEventRecord(event, stream));
    HIP_TRY(hipEventSynchronize(event));
  } else {
    HIP_TRY(hipStreamSynchronize(stream));
  }
  if (timed == Timed::kCreate) HIP_TRY(hipStreamDestroy(stream));
  return absl::OkStatus();
}

SCENARIO("stream/latency", "Launches, waits, events and new streams are right at full speed.",
         .source = "hip_runtime_api.h: hipModuleLaunchKernel and the calls timed; ROCm/ROCm#5978",
         .over = {kTimed}, .scope = Scope::kGpuAlone, .suite = Suite::kStandard,
         .measurement = true) {
  const int calls = t[kTimed] == Timed::kCreate ? 10 : 100;
  ASSIGN_OR_RETURN(hipEvent_t event, NewEvent(t));
  ASSIGN_OR_RETURN(uint32_t* stamp, t.SharedWords(1));
  std::vector<double> samples;
  uint32_t count = 0;
  for (int sample = 0; sample < 15; ++sample) {
    const Stopwatch stopwatch;
    for (int call = 0; call < calls; ++call)
      RETURN_IF_ERROR(Once(t, t[kTimed], event, stamp, ++count));
    samples.push_back(stopwatch.MicrosecondsEach(calls));
    if (t[kTimed] == Timed::kLaunch) HIP_TRY(hipStreamSynchronize(t.stream()));
    VERIFY(*stamp == count, "the last kernel had not run when the wait ended");
  }
  t.Observe("time", samples, "us", Better::kLower, Pace::kHost);
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
