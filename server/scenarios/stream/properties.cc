// What a stream says of itself.
#include "server/harness/scenario.h"
#include "server/harness/streams.h"
#include "server/harness/threads.h"

namespace hipvet {
namespace {

using enum StreamKind;

SCENARIO("stream/flags", "A stream reports the flags and the priority that it was created with.",
         .source = "hip_runtime_api.h: hipStreamGetFlags, hipStreamGetPriority",
         .over = {EveryCreatedStream()}) {
  const StreamKind kind = t[EveryCreatedStream()];
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, kind));
  int least = 0;
  int greatest = 0;
  unsigned flags = ~0U;
  int priority = INT32_MAX;
  HIP_TRY(hipDeviceGetStreamPriorityRange(&least, &greatest));
  HIP_TRY(hipStreamGetFlags(stream, &flags));
  HIP_TRY(hipStreamGetPriority(stream, &priority));
  VERIFY_EQ(flags,
            kind == kNonBlocking || kind == kLowPriority ? hipStreamNonBlocking : hipStreamDefault,
            "the stream's flags");
  VERIFY_EQ(priority,
            kind == kHighPriority  ? greatest
            : kind == kLowPriority ? least
                                   : 0,
            "the stream's priority");
  return absl::OkStatus();
}

SCENARIO("stream/priority_range",
         "Every priority in the device's range can be had, and one outside it is clamped.",
         .source =
             "hip_runtime_api.h: hipDeviceGetStreamPriorityRange; hip-tests: "
             "Unit_hipStreamGetPriority_happy") {
  int least = 0;
  int greatest = 0;
  HIP_TRY(hipDeviceGetStreamPriorityRange(&least, &greatest));
  VERIFY(greatest <= least, "the greatest priority is not the lower number");
  if (greatest == least) return Unsupported(kNoPriorities);
  for (int asked = greatest - 1; asked <= least + 1; ++asked) {
    At("priority=", asked);
    hipStream_t stream = nullptr;
    int priority = INT32_MAX;
    HIP_TRY(hipStreamCreateWithPriority(&stream, hipStreamDefault, asked));
    DestroyLater(t, stream);
    HIP_TRY(hipStreamGetPriority(stream, &priority));
    VERIFY_EQ(priority, std::clamp(asked, greatest, least), "the stream's priority");
  }
  return absl::OkStatus();
}

SCENARIO("stream/bad_arguments", "A stream or event call with a bad argument returns its error.",
         .source =
             "hip_runtime_api.h: each call's return values; hip-tests: the calls' negative tests") {
  hipStream_t stream = nullptr;
  hipEvent_t event = nullptr;
  HIP_VERIFY(hipStreamCreate(nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamCreateWithFlags(nullptr, hipStreamDefault), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamCreateWithFlags(&stream, ~0U), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamCreateWithPriority(&stream, ~0U, 0), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamGetFlags(t.stream(), nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamGetPriority(t.stream(), nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamWaitEvent(t.stream(), nullptr, 0), hipErrorInvalidHandle);
  HIP_VERIFY(hipEventCreate(nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipEventCreateWithFlags(&event, ~0U), hipErrorInvalidValue);
  HIP_VERIFY(hipEventRecord(nullptr, t.stream()), hipErrorInvalidHandle);
  return absl::OkStatus();
}

absl::Status VerifyDevice(hipStream_t stream, int ordinal) {
  hipDevice_t expected = -1;
  hipDevice_t found = -1;
  HIP_TRY(hipDeviceGet(&expected, ordinal));
  HIP_TRY(hipStreamGetDevice(stream, &found));
  VERIFY_EQ(found, expected, "the stream's device");
  return absl::OkStatus();
}

// HIP does not take hipStreamLegacy here.
const Parameter<StreamKind> kStream = StreamParameter(
    {kNull, kPerThread, kCreated, kBlocking, kNonBlocking, kHighPriority, kLowPriority, kCuMask});

SCENARIO("stream/get_device",
         "A stream belongs to the device that was current when it was created or first used.",
         .source = "hip-tests: Unit_hipStreamGetDevice_Usecase", .over = {kStream}) {
  if (t[kStream] == kNull && t.gpu() != 0)
    RETURN_IF_ERROR(t.Require(Capability::kNullStreamFollowsDevice));
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[kStream]));
  return VerifyDevice(stream, t.gpu());
}

SCENARIO("stream/get_device_bad_arguments",
         "hipStreamGetDevice refuses a null output, for every kind of stream.",
         .source = "hip-tests: Unit_hipStreamGetDevice_Negative",
         .needs = {Capability::kNullOutputRefused}) {
  HIP_VERIFY(hipStreamGetDevice(nullptr, nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamGetDevice(hipStreamPerThread, nullptr), hipErrorInvalidValue);
  HIP_VERIFY(hipStreamGetDevice(t.stream(), nullptr), hipErrorInvalidValue);
  return absl::OkStatus();
}

SCENARIO("stream/get_device_threads",
         "Threads that create streams at once each get one of their own device.",
         .source = "hip-tests: Unit_hipStreamGetDevice_MThread", .scope = Scope::kHost) {
  return InThreads(std::max<int>(10, t.gpus().size()), [&](int thread) -> absl::Status {
    const int gpu = t.gpus()[thread % t.gpus().size()];
    hipStream_t stream = nullptr;
    HIP_TRY(hipSetDevice(gpu));
    HIP_TRY(hipStreamCreate(&stream));
    absl::Status status = VerifyDevice(stream, gpu);
    HIP_TRY(hipStreamDestroy(stream));
    return status;
  });
}

SCENARIO("stream/get_device_after_switch",
         "A stream keeps its device when another becomes current, while the null stream follows.",
         .source = "hip-tests: Unit_hipStreamGetDevice_SetDiffDevice and _NullStream",
         .scope = Scope::kHost, .gpus = 2) {
  for (const int owner : t.gpus()) {
    HIP_TRY(hipSetDevice(owner));
    ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, kCreated));
    for (const int current : t.gpus()) {
      At("owner=", owner, " current=", current);
      HIP_TRY(hipSetDevice(current));
      RETURN_IF_ERROR(VerifyDevice(stream, owner));
      if (t.Has(Capability::kNullStreamFollowsDevice))
        RETURN_IF_ERROR(VerifyDevice(nullptr, current));
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace hipvet
