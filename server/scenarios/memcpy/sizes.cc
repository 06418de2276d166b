// Plain copies, by direction, size and alignment.
#include "server/harness/scenario.h"
#include "server/scenarios/memcpy/pieces.h"

namespace hipvet {
namespace {

using enum Memory;

constexpr std::string_view kCopyCalls = "hip_runtime_api.h: hipMemcpy, hipMemcpyAsync";

const Parameter<Memory> kHost = MemoryParameter("host", {kPageable, kPinned, kRegistered, kMapped});
const Parameter<size_t> kBytes("bytes", {Size(1), Size(4097), Size(256 * kKiB)});
const Parameter<Route> kEveryRoute = RouteParameter([](Route) { return Suite::kQuick; });
const Parameter<Route> kCommonFirst = RouteParameter(CommonFirst);

SCENARIO("memcpy/round_trip",
         "Data comes back from the device as it went, and nothing beside it changes.",
         .source = kCopyCalls, .over = {kBytes, kHost}) {
  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(const Buffer sent, t.Filled(t[kHost], t[kBytes], data));
  ASSIGN_OR_RETURN(const Buffer device, t.Poisoned(kDevice, t[kBytes], data));
  ASSIGN_OR_RETURN(const Buffer back, t.Poisoned(t[kHost], t[kBytes], data));
  HIP_TRY(hipMemcpyAsync(device.data, sent.data, t[kBytes], hipMemcpyHostToDevice, t.stream()));
  HIP_TRY(hipMemcpyAsync(back.data, device.data, t[kBytes], hipMemcpyDeviceToHost, t.stream()));
  HIP_TRY(hipStreamSynchronize(t.stream()));
  RETURN_IF_ERROR(t.ExpectHolds(device, data));
  return t.ExpectHolds(back, data);
}

SCENARIO("memcpy/directions",
         "Every copy call moves its range between any two kinds of memory, with the direction "
         "given or inferred.",
         .source =
             "hip_runtime_api.h: hipMemcpy, hipMemcpyAsync, hipMemcpyWithStream, hipMemcpyHtoD and "
             "its kin",
         .over = {kEveryRoute}) {
  const Route route = t[kEveryRoute];
  std::vector<Piece> pieces;
  for (const size_t bytes : {size_t{3}, 4099 + t.RandomBelow(16 * kKiB)}) {
    for (const Call call : {Call::kBlocking, Call::kAsync, Call::kWithStream}) {
      pieces.push_back({call, bytes});
      pieces.push_back({call, bytes, t.RandomBelow(16), t.RandomBelow(16), /*by_default=*/true});
    }
    if (route.direction() == hipMemcpyHostToHost) continue;
    pieces.push_back({Call::kTyped, bytes});
    pieces.push_back({Call::kTypedAsync, bytes});
  }
  return CopyPieces(t, route, pieces);
}

SCENARIO("memcpy/small_sizes",
         "A copy of any size from 0 to 256 bytes moves exactly that many, however many are queued "
         "at once.",
         .source = "hip_runtime_api.h: hipMemcpy, hipMemcpyAsync; ROCm/rocm-systems#10639",
         .over = {kCommonFirst}) {
  std::vector<Piece> pieces;
  for (const Call call : {Call::kAsync, Call::kBlocking}) {
    for (size_t bytes = 0; bytes <= 256; ++bytes) pieces.push_back({call, bytes});
  }
  return CopyPieces(t, t[kCommonFirst], pieces);
}

SCENARIO("memcpy/misaligned", "A copy may start at any byte of its source and of its destination.",
         .source = kCopyCalls, .over = {kCommonFirst}) {
  std::vector<Piece> pieces;
  for (size_t from = 0; from < 16; ++from) {
    for (size_t to = 0; to < 16; ++to) {
      pieces.push_back({t.RandomBelow(4) == 0 ? Call::kBlocking : Call::kAsync,
                        33 + t.RandomBelow(600), from, to});
    }
  }
  return CopyPieces(t, t[kCommonFirst], pieces);
}

SCENARIO("memcpy/middle_sizes",
         "Copies are right at, just below, just above and between the powers of two up to 128 KiB.",
         .source = kCopyCalls, .over = {kCommonFirst}) {
  std::vector<Piece> pieces;
  for (size_t power = 512; power <= 128 * kKiB; power *= 2) {
    for (const Call call : {Call::kAsync, Call::kBlocking}) {
      for (const size_t bytes : {power - 1, power, power + 1}) pieces.push_back({call, bytes});
      pieces.push_back(
          {call, power / 2 + t.RandomBelow(power / 2), t.RandomBelow(16), t.RandomBelow(16)});
    }
  }
  return CopyPieces(t, t[kCommonFirst], pieces);
}

// Copies the first `bytes` of two larger buffers, skipping `skew` bytes of the source and three
// times that of the destination.
absl::Status CopyOnce(Trial& t, const Buffer& source, const Buffer& destination, size_t bytes,
                      size_t skew, bool blocking) {
  At("bytes=", bytes, " from=+", skew, " to=+", 3 * skew);
  const Pattern data = t.NewPattern();
  Buffer from = source.Part(skew, bytes);
  Buffer to = destination.Part(3 * skew, bytes);
  RETURN_IF_ERROR(t.Fill(from, data));
  RETURN_IF_ERROR(t.Poison(to, data));
  const hipMemcpyKind kind = Direction(from.memory, to.memory);
  if (blocking) {
    HIP_TRY(hipMemcpy(to.data, from.data, bytes, kind));
    if (!OnHost(to.memory)) HIP_TRY(hipDeviceSynchronize());
  } else {
    HIP_TRY(hipMemcpyAsync(to.data, from.data, bytes, kind, t.stream()));
    HIP_TRY(hipStreamSynchronize(t.stream()));
  }
  return t.ExpectHolds(to, data);
}

constexpr size_t kSpare = 8;

const Parameter<size_t> kThreshold("bytes",
                                   {Size(kMiB), Size(4 * kMiB), Size(32 * kMiB, Suite::kStandard),
                                    Size(128 * kMiB, Suite::kStandard)});
const Parameter<Route> kLargeRoute = RouteParameter([](Route route) {
  const bool with_device = route.from == kDevice || route.to == kDevice;
  const bool registered = route.from == kRegistered || route.to == kRegistered;
  return with_device && registered ? Suite::kStandard : OnlyCommon(route);
});

SCENARIO(
    "memcpy/thresholds",
    "Copies are right on both sides of each size at which the runtime changes path.",
    .source = "hip_runtime_api.h: hipMemcpy, hipMemcpyAsync; the sizes are from clr's flags.hpp",
    .over = {kThreshold, kLargeRoute}) {
  const Route route = t[kLargeRoute];
  ASSIGN_OR_RETURN(const size_t bytes, t.Fit(t[kThreshold], route.footprint()));
  ASSIGN_OR_RETURN(const Buffer from, t.Unfilled(route.from, bytes + kSpare));
  ASSIGN_OR_RETURN(const Buffer to, t.Unfilled(route.to, bytes + kSpare));
  for (const bool blocking : {true, false}) {
    RETURN_IF_ERROR(CopyOnce(t, from, to, bytes - 1, !blocking, blocking));
    RETURN_IF_ERROR(CopyOnce(t, from, to, bytes, 0, blocking));
    RETURN_IF_ERROR(CopyOnce(t, from, to, bytes + 1, blocking, blocking));
  }
  return absl::OkStatus();
}

const Parameter<Memory> kOtherEnd = MemoryParameter("with", {kPageable, kPinned, kDevice});

SCENARIO("memcpy/huge",
         "Copies to and from the device are right on both sides of 2 GiB and of 4 GiB.",
         .source = "hip_runtime_api.h: hipMemcpy, hipMemcpyAsync; ROCm/hip#3716",
         .over = {kOtherEnd}, .suite = Suite::kStandard) {
  ASSIGN_OR_RETURN(const size_t most, t.Fit(4 * kGiB, Route{t[kOtherEnd], kDevice}.footprint()));
  ASSIGN_OR_RETURN(const Buffer other, t.Unfilled(t[kOtherEnd], most + kSpare));
  ASSIGN_OR_RETURN(const Buffer device, t.Unfilled(kDevice, most + kSpare));
  // Each size takes a second, so the directions share them. Both get the largest.
  const size_t lower = std::min(2 * kGiB, most / 2);
  RETURN_IF_ERROR(CopyOnce(t, other, device, lower - 1, 0, /*blocking=*/false));
  RETURN_IF_ERROR(CopyOnce(t, device, other, lower + 1, 0, /*blocking=*/true));
  RETURN_IF_ERROR(CopyOnce(t, device, other, most - 1, 0, /*blocking=*/true));
  RETURN_IF_ERROR(CopyOnce(t, other, device, most + 1, 0, /*blocking=*/true));
  return CopyOnce(t, device, other, most + 1, 0, /*blocking=*/false);
}

SCENARIO("memcpy/bad_arguments",
         "A copy, memset or allocation with a bad argument returns its error and changes nothing.",
         .source =
             "hip_runtime_api.h: each call's return values; hip-tests: the calls' negative tests") {
  constexpr size_t kSize = 64;
  constexpr auto kNoSuchKind = static_cast<hipMemcpyKind>(77);
  const Pattern data = t.NewPattern();
  ASSIGN_OR_RETURN(const Buffer host, t.Filled(kPageable, kSize, data));
  ASSIGN_OR_RETURN(const Buffer device, t.Poisoned(kDevice, kSize, data));
  int count = 0;
  void* allocation = nullptr;
  HIP_TRY(hipGetDeviceCount(&count));
  HIP_VERIFY(hipMemcpy(nullptr, device.data, kSize, hipMemcpyDeviceToHost), hipErrorInvalidValue);
  HIP_VERIFY(hipMemcpy(device.data, nullptr, kSize, hipMemcpyHostToDevice), hipErrorInvalidValue);
  HIP_VERIFY(hipMemcpy2D(device.data, 8, host.data, 16, 16, 2, hipMemcpyHostToDevice),
             hipErrorInvalidPitchValue);
  HIP_VERIFY(hipMemcpy2D(device.data, 16, host.data, 8, 16, 2, hipMemcpyHostToDevice),
             hipErrorInvalidPitchValue);
  HIP_VERIFY(hipMemcpyPeer(device.data, count, device.data + 32, t.gpu(), 32),
             hipErrorInvalidDevice);
  HIP_VERIFY(hipMemset(nullptr, 0, kSize), hipErrorInvalidValue);
  HIP_VERIFY(hipMalloc(nullptr, kSize), hipErrorInvalidValue);
  HIP_VERIFY(hipMalloc(&allocation, SIZE_MAX), hipErrorOutOfMemory);
  HIP_VERIFY(hipFree(nullptr), hipSuccess);
  if (t.Has(Capability::kDirectionChecked)) {
    HIP_VERIFY(hipMemcpy(device.data, host.data, kSize, kNoSuchKind),
               hipErrorInvalidMemcpyDirection);
  }
  // AMD has switched its own test of this one off.
  t.Observe("async_null_source", ErrorText(hipMemcpyAsync(device.data, nullptr, kSize,
                                                          hipMemcpyHostToDevice, t.stream())));
  HIP_TRY(hipDeviceSynchronize());
  RETURN_IF_ERROR(t.ExpectHolds(host, data));
  return t.ExpectHolds(device, device.background);
}

}  // namespace
}  // namespace hipvet
