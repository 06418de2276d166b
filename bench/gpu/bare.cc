// The baselines of bench/gpu/run.sh: the same work as hipvet's, with nothing checked.
//
// usage: hipvet-bare [floor]    It must be in an installation's bin/, to find the runtimes.
#include <algorithm>
#include <iostream>
#include <vector>

#include "server/harness/inspector.h"
#include "server/harness/kernel_images.h"
#include "server/harness/stopwatch.h"
#include "server/hip/loader.h"

namespace hipvet {
namespace {

// Prints the median of what `sample` returns.
absl::Status Report(const char* name, absl::FunctionRef<absl::StatusOr<double>()> sample) {
  std::vector<double> samples(19);
  for (double& each : samples) {
    ASSIGN_OR_RETURN(each, sample());
  }
  std::ranges::sort(samples);
  std::cout << name << " " << samples[samples.size() / 2] << "\n";
  return absl::OkStatus();
}

absl::Status ReportBandwidth(const char* name, size_t bytes,
                             absl::FunctionRef<absl::Status()> enqueue) {
  return Report(name, [&]() -> absl::StatusOr<double> {
    constexpr int kTimes = 4;
    const Stopwatch stopwatch;
    for (int i = 0; i < kTimes; ++i) RETURN_IF_ERROR(enqueue());
    HIP_TRY(hipDeviceSynchronize());
    return stopwatch.GigabytesPerSecond(kTimes * bytes);
  });
}

absl::Status Memories(Gpu& gpu) {
  const size_t bytes = std::min(4 * kGiB, gpu.properties().totalGlobalMem / 16);
  ASSIGN_OR_RETURN(const Allocation device, Allocate(Memory::kDevice, bytes));
  ASSIGN_OR_RETURN(const Allocation report,
                   Allocate(Memory::kDevice, sizeof(kernels::CheckReport)));
  const kernels::Spans spans = {{{static_cast<uint8_t*>(device.data), bytes, {1}}}};
  const Grid grid = Inspector::GridFor(spans);
  RETURN_IF_ERROR(ReportBandwidth("memset", bytes, [&]() -> absl::Status {
    HIP_TRY(hipMemsetAsync(device.data, 1, bytes, nullptr));
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(ReportBandwidth(
      "fill", bytes, [&] { return gpu.Launch(kernels::kFillPattern, grid, nullptr, spans); }));
  RETURN_IF_ERROR(ReportBandwidth("check", bytes, [&] {
    return gpu.Launch(kernels::kCheckPattern, grid, nullptr, spans,
                      static_cast<kernels::CheckReport*>(report.data), 0);
  }));

  ASSIGN_OR_RETURN(const Allocation host, Allocate(Memory::kPinned, std::min(bytes, 128 * kMiB)));
  const auto copy = [&](void* to, const void* from) -> absl::Status {
    HIP_TRY(hipMemcpyAsync(to, from, host.bytes, hipMemcpyDefault, gpu.stream()));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      ReportBandwidth("upload", host.bytes, [&] { return copy(device.data, host.data); }));
  return ReportBandwidth("download", host.bytes, [&] { return copy(host.data, device.data); });
}

// The loop of hip-tests' stream stress, in each of its 18 orders, with a kernel that does nothing.
absl::Status Stress(Gpu& gpu) {
  constexpr int kIterations = 200;
  hipStream_t streams[3] = {};
  HIP_TRY(hipStreamCreate(&streams[1]));
  HIP_TRY(hipStreamCreate(&streams[2]));
  std::array order = {0, 1, 2};
  int awaited = 0;
  return Report("stress", [&]() -> absl::StatusOr<double> {
    if (!std::ranges::next_permutation(order).found) awaited = (awaited + 1) % 3;
    const Stopwatch stopwatch;
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      HIP_TRY(hipDeviceSynchronize());
      for (const int i : order)
        RETURN_IF_ERROR(
            gpu.Launch(kernels::kCopyBytes, kOneThread, streams[i], nullptr, nullptr, 0));
      HIP_TRY(hipStreamSynchronize(streams[awaited]));
    }
    return stopwatch.MicrosecondsEach(kIterations);
  });
}

absl::Status Run(bool floor_only) {
  const std::variant<LoadedRuntime, v1::StartFailure> loaded = LoadRuntime({}, absl::OkStatus);
  const auto* runtime = std::get_if<LoadedRuntime>(&loaded);
  if (runtime == nullptr) return absl::NotFoundError(std::get<v1::StartFailure>(loaded).message());
  if (floor_only) return Allocate(Memory::kDevice, 1).status();
  KernelImages images(runtime->library, "", runtime->release);
  ASSIGN_OR_RETURN(const std::unique_ptr<Gpu> gpu, Gpu::Open(0, images));
  RETURN_IF_ERROR(Memories(*gpu));
  return Stress(*gpu);
}

}  // namespace
}  // namespace hipvet

int main(int argc, char** /*argv*/) {
  const absl::Status status = hipvet::Run(argc > 1);
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
