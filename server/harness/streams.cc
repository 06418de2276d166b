#include "server/harness/streams.h"

#include "absl/base/no_destructor.h"

namespace hipvet {

using enum StreamKind;

Parameter<StreamKind> StreamParameter(std::initializer_list<StreamKind> kinds) {
  constexpr const char* kNames[] = {"null",          "legacy",       "per_thread",
                                    "created",       "blocking",     "non_blocking",
                                    "high_priority", "low_priority", "cu_mask"};
  std::vector<Choice<StreamKind>> choices;
  for (const StreamKind kind : kinds) choices.push_back({kNames[static_cast<int>(kind)], kind});
  return {"stream", choices};
}

const Parameter<StreamKind>& EveryStream() {
  static const absl::NoDestructor parameter(
      StreamParameter({kNull, kLegacy, kPerThread, kCreated, kBlocking, kNonBlocking, kHighPriority,
                       kLowPriority, kCuMask}));
  return *parameter;
}

const Parameter<StreamKind>& EveryCreatedStream() {
  static const absl::NoDestructor parameter(
      StreamParameter({kCreated, kBlocking, kNonBlocking, kHighPriority, kLowPriority, kCuMask}));
  return *parameter;
}

absl::StatusOr<hipStream_t> CreateStream(const Trial& t, StreamKind kind) {
  if (kind == kLegacy) RETURN_IF_ERROR(t.Require(Capability::kLegacyStream));
  if (kind == kCuMask) {
    RETURN_IF_ERROR(t.Require(Capability::kCuMaskStreams));
    RETURN_IF_ERROR(t.Require(Capability::kCuMaskStreamsEnd));
  }
  hipStream_t stream = nullptr;
  int least = 0;
  int greatest = 0;
  HIP_TRY(hipDeviceGetStreamPriorityRange(&least, &greatest));
  switch (kind) {
    case kNull:
      return stream;
    case kLegacy:
      return hipStreamLegacy;
    case kPerThread:
      return hipStreamPerThread;
    case kCreated:
      HIP_TRY(hipStreamCreate(&stream));
      break;
    case kBlocking:
      HIP_TRY(hipStreamCreateWithFlags(&stream, hipStreamDefault));
      break;
    case kNonBlocking:
      HIP_TRY(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
      break;
    case kHighPriority:
      HIP_TRY(hipStreamCreateWithPriority(&stream, hipStreamDefault, greatest));
      break;
    case kLowPriority:
      HIP_TRY(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, least));
      break;
    case kCuMask: {
      const int units = t.properties().multiProcessorCount;
      std::vector<uint32_t> mask((units + 31) / 32);
      for (int unit = 0; unit < units; ++unit) mask[unit / 32] |= 1U << unit % 32;
      HIP_TRY(hipExtStreamCreateWithCUMask(&stream, mask.size(), mask.data()));
      break;
    }
  }
  if (stream == nullptr) return Failure("creating a stream succeeded, but gave the null stream");
  return stream;
}

void DestroyLater(Trial& t, hipStream_t stream) {
  t.Defer([stream]() -> absl::Status {
    HIP_TRY(hipStreamDestroy(stream));
    return absl::OkStatus();
  });
}

absl::StatusOr<hipStream_t> NewStream(Trial& t, StreamKind kind) {
  ASSIGN_OR_RETURN(hipStream_t stream, CreateStream(t, kind));
  if (kind >= kCreated) DestroyLater(t, stream);
  return stream;
}

absl::StatusOr<hipEvent_t> NewEvent(Trial& t, unsigned flags) {
  hipEvent_t event = nullptr;
  if (flags == hipEventDefault) {
    HIP_TRY(hipEventCreate(&event));
  } else {
    HIP_TRY(hipEventCreateWithFlags(&event, flags));
  }
  t.Defer([event]() -> absl::Status {
    HIP_TRY(hipEventDestroy(event));
    return absl::OkStatus();
  });
  return event;
}

}  // namespace hipvet
