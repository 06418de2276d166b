// How fast copies are. A speed is only recorded; the data is checked, outside the timing.
#include <emmintrin.h>

#include "server/harness/stopwatch.h"
#include "server/scenarios/memcpy/routes.h"
#include "server/scenarios/peer_access.h"

namespace hipvet {
namespace {

using enum Memory;

constexpr int kSamples = 7;
constexpr size_t kBytes = 64 * kMiB;
constexpr std::string_view kSource =
    "hip_runtime_api.h: hipMemcpy, hipMemcpyAsync; ROCm/rocm-systems#1571";

// Lines that a distant cache holds are far slower to read than memory, so an upload's speed would
// depend on which core happened to fill its source.
void EvictFromCpuCaches(const Buffer& buffer) {
  constexpr size_t kCacheLine = 64;
  for (size_t offset = 0; offset < buffer.size; offset += kCacheLine)
    _mm_clflush(buffer.data + offset);
  _mm_mfence();
}

// The first run only warms up.
absl::Status Measure(Trial& t, std::string_view name, size_t bytes, Pace pace,
                     absl::FunctionRef<hipError_t()> copy) {
  std::vector<double> samples;
  for (int run = 0; run <= kSamples; ++run) {
    const Stopwatch stopwatch;
    if (const hipError_t error = copy())
      return CallFailed(absl::StrCat("the copy timed as ", name), error);
    HIP_TRY(hipDeviceSynchronize());
    if (run > 0) samples.push_back(stopwatch.GigabytesPerSecond(bytes));
  }
  t.Observe(name, samples, "GB/s", Better::kHigher, pace);
  return absl::OkStatus();
}

const Parameter<Route> kRoute = RouteParameter([](Route route) {
  const auto [lower, higher] = std::minmax(route.from, route.to);
  return higher == kDevice && lower != kMapped ? Suite::kStandard : Suite::kNone;
});

SCENARIO("memcpy/bandwidth", "Large copies are right at full speed, blocking and not.",
         .source = kSource, .over = {kRoute}, .scope = Scope::kGpuAlone, .measurement = true) {
  const Route route = t[kRoute];
  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(const size_t bytes, t.Fit(kBytes, route.footprint()));
  ASSIGN_OR_RETURN(const Buffer from, t.Filled(route.from, bytes, data));
  ASSIGN_OR_RETURN(Buffer to, t.Poisoned(route.to, bytes, data));
  if (route.from != kDevice && route.from != kManaged) EvictFromCpuCaches(from);
  const Pace pace = route.from == kPageable || route.to == kPageable ? Pace::kHost : Pace::kDevice;
  RETURN_IF_ERROR(Measure(t, "async", bytes, pace, [&] {
    return hipMemcpyAsync(to.data, from.data, bytes, route.direction(), t.stream());
  }));
  RETURN_IF_ERROR(t.ExpectHolds(to, data));
  RETURN_IF_ERROR(t.Poison(to, data));
  RETURN_IF_ERROR(Measure(t, "blocking", bytes, pace,
                          [&] { return hipMemcpy(to.data, from.data, bytes, route.direction()); }));
  return t.ExpectHolds(to, data);
}

const Parameter<size_t> kWidth("pitch", {{"aligned", 4096}, {"odd", 4097}});

SCENARIO("memcpy/bandwidth_2d",
         "Large 2D copies are right at full speed, at an aligned and at an odd pitch.",
         .source = "hip_runtime_api.h: hipMemcpy2DAsync; ROCm/rocm-systems#5646", .over = {kWidth},
         .scope = Scope::kGpuAlone, .suite = Suite::kStandard, .measurement = true) {
  constexpr size_t kRows = 1024;
  const size_t width = t[kWidth];
  const size_t pitch = width + 256;
  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(const Buffer sent, t.Filled(kPinned, width * kRows, data));
  ASSIGN_OR_RETURN(const Buffer device, t.Poisoned(kDevice, pitch * kRows, data));
  ASSIGN_OR_RETURN(const Buffer back, t.Poisoned(kPinned, width * kRows, data));
  EvictFromCpuCaches(sent);
  // So short a copy is largely the call, and a runtime may queue it row by row.
  RETURN_IF_ERROR(Measure(t, "to_device", sent.size, Pace::kHost, [&] {
    return hipMemcpy2DAsync(device.data, pitch, sent.data, width, width, kRows,
                            hipMemcpyHostToDevice, t.stream());
  }));
  RETURN_IF_ERROR(Measure(t, "to_host", sent.size, Pace::kHost, [&] {
    return hipMemcpy2DAsync(back.data, width, device.data, pitch, width, kRows,
                            hipMemcpyDeviceToHost, t.stream());
  }));
  return t.ExpectHolds(back, data);
}

SCENARIO("memcpy/bandwidth_peer",
         "Large copies between every ordered pair of GPUs are right at full speed.",
         .source = "hip_runtime_api.h: hipMemcpyPeerAsync", .over = {AccessOffAndOn()},
         .scope = Scope::kHost, .suite = Suite::kStandard, .gpus = 2, .measurement = true) {
  ASSIGN_OR_RETURN(const size_t bytes, t.Fit(kBytes, {.device = 1}));
  return ForEachPair(t, t[AccessOffAndOn()], [&](int source, int destination) -> absl::Status {
    const Pattern data = t.NewPattern();
    ASSIGN_OR_RETURN(const Buffer from, t.Filled(kDevice, bytes, data, {source}));
    ASSIGN_OR_RETURN(const Buffer to, t.Poisoned(kDevice, bytes, data, {destination}));
    RETURN_IF_ERROR(
        Measure(t, absl::StrCat(source, "_to_", destination), bytes, Pace::kDevice, [&] {
          return hipMemcpyPeerAsync(to.data, destination, from.data, source, bytes,
                                    t.On(source).stream());
        }));
    return t.ExpectHolds(to, data);
  });
}

const Parameter<Route> kPinnedRoute("route", {{"pinned_to_device", {kPinned, kDevice}},
                                              {"device_to_pinned", {kDevice, kPinned}}});

// Unlike the others, this times the checking too. Each buffer is checked while the next is copied,
// and what a buffer held before is the poison for its next copy.
SCENARIO("memcpy/sustained", "Gigabytes of back-to-back pinned copies are right in every byte.",
         .source = kSource, .over = {kPinnedRoute}, .scope = Scope::kGpuAlone,
         .suite = Suite::kStandard, .measurement = true) {
  constexpr int kCopiesPerSample = 6;
  const Route route = t[kPinnedRoute];
  ASSIGN_OR_RETURN(const size_t bytes, t.Fit(128 * kMiB, {.device = 3, .host = 3}));
  Buffer sources[3];
  Buffer destinations[2];
  const uint64_t seed = t.NewPattern().seed;
  for (uint8_t i = 0; i < 3; ++i) {
    ASSIGN_OR_RETURN(sources[i],
                     t.Filled(route.from, bytes, {seed, static_cast<uint8_t>(0x33 * i)}));
  }
  for (Buffer& destination : destinations) {
    ASSIGN_OR_RETURN(destination, t.Poisoned(route.to, bytes, {seed}));
  }
  const auto start = [&](int copy) -> absl::Status {
    HIP_TRY(hipMemcpyAsync(destinations[copy % 2].data, sources[copy % 3].data, bytes,
                           route.direction(), t.stream()));
    return absl::OkStatus();
  };
  std::vector<double> samples;
  RETURN_IF_ERROR(start(0));
  for (int copy = 0; samples.size() < kSamples;) {
    const Stopwatch stopwatch;
    for (const int end = copy + kCopiesPerSample; copy < end; ++copy) {
      HIP_TRY(hipStreamSynchronize(t.stream()));
      RETURN_IF_ERROR(start(copy + 1));
      RETURN_IF_ERROR(t.ExpectHolds(destinations[copy % 2], sources[copy % 3].background));
    }
    samples.push_back(stopwatch.GigabytesPerSecond(bytes * kCopiesPerSample));
  }
  t.Observe("checked", samples, "GB/s", Better::kHigher);
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
