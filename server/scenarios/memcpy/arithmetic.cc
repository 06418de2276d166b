// Copies around a kernel that computes c = a * a + b.
#include "server/harness/streams.h"
#include "server/harness/threads.h"
#include "server/scenarios/memcpy/routes.h"

namespace hipvet {
namespace {

using enum Memory;
using kernels::Number;

constexpr size_t kMillion = size_t{1} << 20;

const Parameter<Number> kType("type", {{"int", kernels::kInt},
                                       {"float", kernels::kFloat},
                                       {"double", kernels::kDouble}});

size_t SizeOf(Number type) { return type == kernels::kDouble ? sizeof(double) : sizeof(int); }

struct Arrays {
  Buffer a, b, c;
};

struct Kinds {
  Memory a, b, c;
};

Kinds All(Memory memory) { return {memory, memory, memory}; }

absl::StatusOr<Arrays> NewArrays(Trial& t, Kinds memory, size_t bytes, Placement placement = {}) {
  Arrays arrays;
  ASSIGN_OR_RETURN(arrays.a, t.Filled(memory.a, bytes, t.NewPattern(), placement));
  ASSIGN_OR_RETURN(arrays.b, t.Filled(memory.b, bytes, t.NewPattern(), placement));
  ASSIGN_OR_RETURN(arrays.c, t.Filled(memory.c, bytes, t.NewPattern(), placement));
  return arrays;
}

// Results stay below 2^23, so every type holds them exactly and they can be compared as bytes.
template <typename T>
void MakeOperands(const Arrays& host, const Buffer& answer, uint32_t salt) {
  T* a = host.a.As<T>();
  T* b = host.b.As<T>();
  T* c = answer.As<T>();
  InParts(answer.size, [=](uint64_t begin, uint64_t end) {
    for (uint32_t i = begin / sizeof(T); i < end / sizeof(T); ++i) {
      const uint32_t bits = kernels::Mix(i, salt);
      const int root = bits >> 21;
      const int addend = bits & 0xfffff;
      a[i] = root;
      b[i] = addend;
      c[i] = root * root + addend;
    }
    return Mismatch();
  });
}

// Operands on the host, with room for the result there, and the right answer.
struct Problem {
  Arrays host;
  Buffer answer;
};

absl::StatusOr<Problem> NewProblem(Trial& t, Kinds memory, size_t count) {
  Problem problem;
  ASSIGN_OR_RETURN(problem.host, NewArrays(t, memory, count * SizeOf(t[kType])));
  ASSIGN_OR_RETURN(problem.answer, t.Unfilled(kPageable, problem.host.c.size));
  constexpr std::array kMakers = {MakeOperands<int>, MakeOperands<float>, MakeOperands<double>};
  kMakers[t[kType]](problem.host, problem.answer, t.Random());
  return problem;
}

// Of `count` elements from byte `start` on.
absl::Status Compute(const Trial& t, const Arrays& device, size_t start, size_t count,
                     hipStream_t stream) {
  return t.Launch(kernels::kSquareAndAdd, ThreadsFor(count), stream, t[kType],
                  device.c.data + start, device.a.data + start, device.b.data + start, count);
}

// The kernel goes to the null stream, so only that stream's implicit order holds the three
// together.
absl::Status SolveOnStream(Trial& t, const Problem& problem, const Arrays& device,
                           hipStream_t stream) {
  const auto& [a, b, c] = problem.host;
  HIP_TRY(hipMemcpyAsync(device.a.data, a.data, a.size, hipMemcpyHostToDevice, stream));
  HIP_TRY(hipMemcpyAsync(device.b.data, b.data, b.size, hipMemcpyHostToDevice, stream));
  RETURN_IF_ERROR(Compute(t, device, 0, kMillion, nullptr));
  HIP_TRY(hipMemcpyAsync(c.data, device.c.data, c.size, hipMemcpyDeviceToHost, stream));
  HIP_TRY(hipStreamSynchronize(stream));
  return t.ExpectMatches(c, problem.answer);
}

SCENARIO(
    "memcpy/around_kernel",
    "A kernel sees what was copied to the device before it, and a copy after it sees its results.",
    .source = "hip-tests: Unit_hipMemcpyAsync_KernelLaunch", .over = {kType}) {
  ASSIGN_OR_RETURN(const Problem problem, NewProblem(t, All(kPageable), kMillion));
  ASSIGN_OR_RETURN(const Arrays device, NewArrays(t, All(kDevice), problem.answer.size));
  return SolveOnStream(t, problem, device, t.stream());
}

const Parameter<Memory> kLocked = MemoryParameter("host", {kPinned, kRegistered});

SCENARIO("memcpy/across_devices",
         "Pinned and registered memory carries one GPU's data to any other.",
         .source = "hip-tests: Unit_hipMemcpyAsync_PinnedRegMemWithKernelLaunch",
         .over = {kType, kLocked}, .scope = Scope::kHost, .gpus = 2) {
  ASSIGN_OR_RETURN(Problem problem, NewProblem(t, All(t[kLocked]), kMillion));
  auto& [a, b, c] = problem.host;
  for (const int gpu : t.gpus()) {
    At("gpu=", gpu);
    HIP_TRY(hipSetDevice(gpu));
    ASSIGN_OR_RETURN(const Arrays device, NewArrays(t, All(kDevice), a.size, {gpu}));
    RETURN_IF_ERROR(SolveOnStream(t, problem, device, t.On(gpu).stream()));
    // The next GPU's operands come from this one.
    for (Buffer* array : {&a, &b, &c}) RETURN_IF_ERROR(t.Fill(*array, t.NewPattern()));
    HIP_TRY(hipMemcpy(a.data, device.a.data, a.size, hipMemcpyDeviceToHost));
    HIP_TRY(hipMemcpy(b.data, device.b.data, b.size, hipMemcpyDeviceToHost));
  }
  return absl::OkStatus();
}

enum class Sharing { kOneStream, kOwnStreams, kPerThreadStreams };

const Parameter<Sharing> kSharing("streams", {{"one", Sharing::kOneStream},
                                              {"own", Sharing::kOwnStreams},
                                              {"per_thread", Sharing::kPerThreadStreams}});

SCENARIO("memcpy/threads",
         "Sixteen threads that copy and launch at once each get their own right answer.",
         .source =
             "hip-tests: Unit_hipMemcpyAsync_hipMultiMemcpyMultiThread and its MultiStream form; "
             "ROCm/rocm-systems#7896",
         .over = {kType, kSharing}) {
  constexpr int kThreads = 16;
  constexpr size_t kCount = 32 * 1024;
  const size_t bytes = kCount * SizeOf(t[kType]);
  // With one operand in pageable memory, both of the runtime's paths are contended.
  ASSIGN_OR_RETURN(const Problem problem,
                   NewProblem(t, {kPinned, kPageable, kPinned}, kThreads * kCount));
  ASSIGN_OR_RETURN(const Arrays device, NewArrays(t, All(kDevice), kThreads * bytes));
  ASSIGN_OR_RETURN(hipStream_t common, NewStream(t, StreamKind::kNonBlocking));

  RETURN_IF_ERROR(InThreads(kThreads, [&](int thread) -> absl::Status {
    const size_t start = thread * bytes;
    HIP_TRY(hipSetDevice(t.gpu()));
    hipStream_t stream = t[kSharing] == Sharing::kOneStream ? common : hipStreamPerThread;
    if (t[kSharing] == Sharing::kOwnStreams)
      HIP_TRY(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    HIP_TRY(hipMemcpyAsync(device.a.data + start, problem.host.a.data + start, bytes,
                           hipMemcpyHostToDevice, stream));
    HIP_TRY(hipMemcpyAsync(device.b.data + start, problem.host.b.data + start, bytes,
                           hipMemcpyHostToDevice, stream));
    RETURN_IF_ERROR(Compute(t, device, start, kCount, stream));
    HIP_TRY(hipMemcpyAsync(device.a.data + start, device.c.data + start, bytes,
                           hipMemcpyDeviceToDevice, stream));
    HIP_TRY(hipMemcpyAsync(problem.host.c.data + start, device.a.data + start, bytes,
                           hipMemcpyDeviceToHost, stream));
    HIP_TRY(hipStreamSynchronize(stream));
    if (t[kSharing] == Sharing::kOwnStreams) HIP_TRY(hipStreamDestroy(stream));
    return absl::OkStatus();
  }));
  return t.ExpectMatches(problem.host.c, problem.answer,
                         [&](size_t offset) { return absl::StrCat("thread=", offset / bytes); });
}

}  // namespace
}  // namespace hipvet
