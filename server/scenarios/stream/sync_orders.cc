#include "server/harness/scenario.h"
#include "server/harness/stopwatch.h"
#include "server/harness/streams.h"

namespace hipvet {
namespace {

enum class Maker { kCreate, kWithFlags, kWithPriority };

struct Streams {
  Maker maker;
  unsigned flags;
};

const Parameter<Streams> kStreams("streams",
                                  {{"created", {Maker::kCreate, hipStreamDefault}},
                                   {"blocking", {Maker::kWithFlags, hipStreamDefault}},
                                   {"non_blocking", {Maker::kWithFlags, hipStreamNonBlocking}},
                                   {"priority_blocking", {Maker::kWithPriority, hipStreamDefault}},
                                   {"priority_non_blocking",
                                    {Maker::kWithPriority, hipStreamNonBlocking}}});
const Parameter<int> kIterations("iterations", {{"5", 5},
                                                {"200", 200, Suite::kStandard},
                                                {"100000", 100'000, Suite::kSoak}});

using Trio = std::array<hipStream_t, 3>;

// The null stream and two others, of the greatest and the least priority where that is asked.
absl::StatusOr<Trio> NewTrio(Trial& t, Streams how) {
  int priorities[3] = {};
  HIP_TRY(hipDeviceGetStreamPriorityRange(&priorities[2], &priorities[1]));
  if (how.maker == Maker::kWithPriority && priorities[1] == priorities[2]) {
    return Unsupported(kNoPriorities);
  }
  Trio streams = {};
  for (const int i : {1, 2}) {
    if (how.maker == Maker::kCreate) HIP_TRY(hipStreamCreate(&streams[i]));
    if (how.maker == Maker::kWithFlags) HIP_TRY(hipStreamCreateWithFlags(&streams[i], how.flags));
    if (how.maker == Maker::kWithPriority)
      HIP_TRY(hipStreamCreateWithPriority(&streams[i], how.flags, priorities[i]));
    DestroyLater(t, streams[i]);
  }
  return streams;
}

SCENARIO(
    "stream/sync_orders",
    "In all 18 orders of launching on three streams and synchronising one, the awaited work is "
    "done each time.",
    .source = "hip-tests: Stress_hipStreamCreate_SyncTest and its WithFlags and Priority forms",
    .over = {kStreams, kIterations}) {
  constexpr int kApart = 32;  // Words, so that each stream's stamp has its own cache line.
  const int iterations = t[kIterations];
  ASSIGN_OR_RETURN(const Trio streams, NewTrio(t, t[kStreams]));
  ASSIGN_OR_RETURN(uint32_t* stamps, t.SharedWords(3 * kApart));
  const auto stamp_of = [&](int stream) {
    return static_cast<volatile uint32_t*>(stamps)[stream * kApart];
  };
  Gpu& gpu = t.On(t.gpu());
  uint32_t count = 0;
  std::vector<double> times;
  for (int awaited = 0; awaited < 3; ++awaited) {
    std::array order = {0, 1, 2};
    do {
      At("launch=", order[0], ",", order[1], ",", order[2], " sync=", awaited);
      const Stopwatch stopwatch;
      for (int iteration = 0; iteration < iterations; ++iteration) {
        ++count;
        for (const int i : order)
          RETURN_IF_ERROR(
              gpu.Launch(kernels::kStamp, kOneThread, streams[i], stamps + i * kApart, count));
        HIP_TRY(hipStreamSynchronize(streams[awaited]));
        VERIFY(stamp_of(awaited) == count,
               "hipStreamSynchronize returned before its stream's kernel had run");
        HIP_TRY(hipDeviceSynchronize());
        VERIFY(stamp_of(0) == count && stamp_of(1) == count && stamp_of(2) == count,
               "hipDeviceSynchronize returned before every kernel had run");
      }
      times.push_back(stopwatch.MicrosecondsEach(iterations));
    } while (std::ranges::next_permutation(order).found);
  }
  // Too few iterations say nothing of speed. Other GPUs' workers run meanwhile, so it is no
  // benchmark.
  if (iterations >= 200) t.Observe("iteration", times, "us", Better::kNeither);
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
