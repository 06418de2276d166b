// Launching kernels: directly, through a registered code object, and from a captured graph.
#include "server/harness/gate.h"
#include "server/harness/scenario.h"
#include "server/harness/streams.h"
#include "server/scenarios/registered_program.h"

namespace hipvet {
namespace {

using kernels::Arguments;

SCENARIO(
    "stream/kernel_arguments",
    "A kernel gets each argument, of any size and alignment, as it was when the launch was made.",
    .source = "hip_runtime_api.h: hipModuleLaunchKernel") {
  constexpr size_t kLaunches = 4;
  return Gate::Delay(t, t.stream(), [&](Gate& gate) -> absl::Status {
    ASSIGN_OR_RETURN(const Buffer echoed,
                     t.Filled(Memory::kMapped, 2 * kLaunches * sizeof(Arguments), t.NewPattern()));
    ASSIGN_OR_RETURN(const Buffer model, t.Filled(Memory::kPageable, echoed.size, t.NewPattern()));
    for (size_t i = 0; i < 2 * kLaunches; i += 2) {
      Arguments& a = model.As<Arguments>()[i];
      Arguments& whole = model.As<Arguments>()[i + 1];
      a.real = t.Random();  // Random bits could be a NaN, which need not survive.
      whole.real = -a.real;
      RETURN_IF_ERROR(t.Launch(kernels::kEchoArguments, kOneThread, t.stream(), a.first_byte,
                               a.wide, a.half, a.real, a.second_byte, a.word, whole,
                               echoed.As<Arguments>() + i));
    }
    gate.OpenAfter();
    HIP_TRY(hipStreamSynchronize(t.stream()));
    return t.ExpectMatches(echoed, model);
  });
}

// Every thread of the grid mixes its own word, so one that is missing or runs twice shows.
absl::Status MixOnGrid(
    Trial& t, const Grid& grid,
    absl::FunctionRef<absl::Status(uint32_t* data, uint32_t words, uint32_t salt)> launch) {
  const uint32_t words = Threads(grid);
  ASSIGN_OR_RETURN(const Buffer device,
                   t.Filled(Memory::kDevice, words * sizeof(uint32_t), t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.ModelOf(device));
  const uint32_t salt = t.Random();
  MixOnHost(model.As<uint32_t>(), model.As<uint32_t>(), words, salt);
  RETURN_IF_ERROR(launch(device.As<uint32_t>(), words, salt));
  HIP_TRY(hipDeviceSynchronize());
  return t.ExpectMatches(device, model, [](size_t offset) {
    return absl::StrCat("thread=", offset / sizeof(uint32_t));
  });
}

const Parameter<Grid> kShape("shape", {{"2d", {{5, 3}, {7, 11}}},
                                       {"3d", {{2, 3, 5}, {3, 5, 7}}},
                                       {"tall", {{1, 5, 1}, {1, 7, 1}}},
                                       {"deep", {{1, 1, 5}, {1, 1, 7}}},
                                       {"largest_block", {{3}, {1024}}},
                                       {"many_blocks", {{66'000}, {1}}}});

SCENARIO("stream/launch_shape", "Every thread of every block of a launch runs once.",
         .source = "hip_runtime_api.h: hipModuleLaunchKernel", .over = {kShape}) {
  return MixOnGrid(t, t[kShape], [&](uint32_t* data, uint32_t words, uint32_t salt) {
    return t.Launch(kernels::kMixWords, t[kShape], t.stream(), data, data, words, salt);
  });
}

SCENARIO(
    "stream/bad_launch",
    "A launch that the device cannot run is refused. The code varies by release, and is recorded.",
    .source = "hip-tests: Unit_hipModuleLaunchKernel_Negative_Parameters") {
  ASSIGN_OR_RETURN(hipFunction_t stamp, t.On(t.gpu()).Function(kernels::kStamp));
  ASSIGN_OR_RETURN(uint32_t* word, t.SharedWords(1));
  uint32_t value = 1;
  void* arguments[] = {static_cast<void*>(&word), &value};
  const auto too_many = static_cast<uint32_t>(t.properties().maxThreadsPerBlock + 1);
  const std::pair<const char*, Grid> launches[] = {
      {"no_blocks", {{0}, {1}}},
      {"no_threads", {{1}, {0}}},
      {"too_many_threads", {{1}, {too_many}}},
      {"too_much_shared_memory", {{1}, {1}, 64 * kMiB}}};
  for (const auto& [name, grid] : launches) {
    const hipError_t error =
        hipModuleLaunchKernel(stamp, grid.blocks.x, 1, 1, grid.threads.x, 1, 1, grid.shared_bytes,
                              t.stream(), arguments, nullptr);
    VERIFY(error != hipSuccess, "a launch with ", name, " was accepted");
    t.Observe(name, ErrorText(error));
  }
  HIP_TRY(hipStreamSynchronize(t.stream()));
  VERIFY(*word == 0, "a launch that was refused ran all the same");
  return absl::OkStatus();
}

SCENARIO(
    "stream/registered_launch",
    "hipLaunchKernel runs every thread of a registered kernel once, as compiled programs need.",
    .source = "hip_runtime_api.h: hipLaunchKernel", .over = {kShape}) {
  ASSIGN_OR_RETURN(const RegisteredProgram program, Registered(t));
  const Grid grid = t[kShape];
  return MixOnGrid(t, grid, [&](uint32_t* data, uint32_t words, uint32_t salt) -> absl::Status {
    void* arguments[] = {static_cast<void*>(&data), static_cast<void*>(&data), &words, &salt};
    HIP_TRY(
        hipLaunchKernel(program.mix_words, grid.blocks, grid.threads, arguments, 0, t.stream()));
    return absl::OkStatus();
  });
}

absl::Status VerifyCapturing(hipStream_t stream, hipStreamCaptureStatus expected) {
  auto status = static_cast<hipStreamCaptureStatus>(-1);
  HIP_TRY(hipStreamIsCapturing(stream, &status));
  VERIFY_EQ(status, expected, "the stream's capture status");
  return absl::OkStatus();
}

const Parameter<StreamKind> kCaptured =
    StreamParameter({StreamKind::kCreated, StreamKind::kNonBlocking, StreamKind::kHighPriority});

SCENARIO("stream/graph",
         "Captured work runs only when its graph is launched: all of it, in order, each time.",
         .source = "hip_runtime_api.h: hipStreamBeginCapture, hipStreamEndCapture, hipGraphLaunch",
         .over = {kCaptured}) {
  constexpr size_t kWords = 1000;
  constexpr size_t kCleared = 10;
  constexpr size_t kSmallBytes = 16;
  ASSIGN_OR_RETURN(hipStream_t stream, NewStream(t, t[kCaptured]));
  ASSIGN_OR_RETURN(hipStream_t branch, NewStream(t, StreamKind::kNonBlocking));
  ASSIGN_OR_RETURN(hipEvent_t forked, NewEvent(t, hipEventDisableTiming));
  ASSIGN_OR_RETURN(hipEvent_t joined, NewEvent(t, hipEventDisableTiming));
  ASSIGN_OR_RETURN(const Buffer sent,
                   t.Filled(Memory::kMapped, 2 * kWords * sizeof(uint32_t), t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer device, t.Filled(Memory::kDevice, sent.size, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer back, t.Filled(Memory::kPinned, sent.size, t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.Unfilled(Memory::kPageable, sent.size));
  uint32_t* words = device.As<uint32_t>();
  const uint32_t salt = t.Random();

  // One half is mixed on a second stream, which forks from the first and joins it again.
  hipGraph_t graph = nullptr;
  HIP_TRY(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  RETURN_IF_ERROR(VerifyCapturing(stream, hipStreamCaptureStatusActive));
  // A graph may keep a small copy's bytes rather than its address, so the input has a small part.
  HIP_TRY(hipMemcpyAsync(words, sent.data, sent.size - kSmallBytes, hipMemcpyHostToDevice, stream));
  HIP_TRY(hipMemcpyAsync(device.data + sent.size - kSmallBytes, sent.data + sent.size - kSmallBytes,
                         kSmallBytes, hipMemcpyHostToDevice, stream));
  HIP_TRY(hipMemsetAsync(words, 0, kCleared * sizeof(uint32_t), stream));
  HIP_TRY(hipEventRecord(forked, stream));
  HIP_TRY(hipStreamWaitEvent(branch, forked, 0));
  RETURN_IF_ERROR(
      t.Launch(kernels::kMixWords, ThreadsFor(kWords), stream, words, words, kWords, salt));
  RETURN_IF_ERROR(t.Launch(kernels::kMixWords, ThreadsFor(kWords), branch, words + kWords,
                           words + kWords, kWords, salt));
  HIP_TRY(hipEventRecord(joined, branch));
  HIP_TRY(hipStreamWaitEvent(stream, joined, 0));
  HIP_TRY(hipMemcpyAsync(back.data, words, back.size, hipMemcpyDeviceToHost, stream));
  HIP_TRY(hipStreamEndCapture(stream, &graph));
  RETURN_IF_ERROR(VerifyCapturing(stream, hipStreamCaptureStatusNone));

  hipGraphExec_t instance = nullptr;
  HIP_TRY(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  t.Defer([=]() -> absl::Status {
    HIP_TRY(hipGraphExecDestroy(instance));
    HIP_TRY(hipGraphDestroy(graph));
    return absl::OkStatus();
  });
  HIP_TRY(hipDeviceSynchronize());
  At("before any launch");
  RETURN_IF_ERROR(t.ExpectHolds(device, device.background));
  RETURN_IF_ERROR(t.ExpectHolds(back, back.background));
  const auto launch_on = [&](hipStream_t target) {
    return Gate::Delay(t, target, [&](Gate& gate) -> absl::Status {
      At(target == stream ? "the captured stream" : "another stream", " launch=", gate.round());
      // The input arrives only behind the gate, so the graph must keep its place in the stream.
      const uint32_t input = t.Random();
      RETURN_IF_ERROR(t.Launch(kernels::kMixWords, ThreadsFor(2 * kWords), target,
                               sent.As<uint32_t>(), sent.As<uint32_t>(), 2 * kWords, input));
      HIP_TRY(hipGraphLaunch(instance, target));
      gate.OpenAfter();
      HIP_TRY(hipStreamSynchronize(target));
      MixOnHost(model.As<uint32_t>(), sent.As<uint32_t>(), 2 * kWords, salt);
      std::fill_n(model.As<uint32_t>(), kCleared, kernels::Mix(0, salt));
      return t.ExpectMatches(back, model);
    });
  };
  RETURN_IF_ERROR(launch_on(stream));
  return launch_on(branch);
}

}  // namespace
}  // namespace hipvet
