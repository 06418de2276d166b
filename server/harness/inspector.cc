#include "server/harness/inspector.h"

#include <algorithm>
#include <cstring>

namespace hipvet {
namespace {

using kernels::CheckReport;

// Enough to fill any GPU, and few enough that their closing atomics cost nothing.
constexpr uint64_t kMostBlocks = 4096;

}  // namespace

Grid Inspector::GridFor(const kernels::Spans& spans) {
  const uint64_t longest = std::ranges::max(spans.each, {}, &kernels::Span::bytes).bytes;
  return {{static_cast<uint32_t>(std::min(longest / kernels::kPatternTileBytes + 1, kMostBlocks))},
          {kernels::kPatternBlock}};
}

absl::StatusOr<Inspector> Inspector::For(Gpu& gpu) {
  Inspector inspector(gpu);
  RETURN_IF_ERROR(OnDevice(gpu.ordinal(), [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Allocation staging, Allocate(Memory::kMapped, kWindowBytes));
    ASSIGN_OR_RETURN(const Allocation report, Allocate(Memory::kDevice, sizeof(CheckReport)));
    inspector.staging_ = static_cast<uint8_t*>(staging.data);
    inspector.report_ = static_cast<CheckReport*>(report.data);
    return absl::OkStatus();
  }));
  return inspector;
}

absl::Status Inspector::Run(absl::FunctionRef<absl::Status(hipStream_t)> enqueue) {
  return OnDevice(gpu_->ordinal(), [&]() -> absl::Status {
    RETURN_IF_ERROR(enqueue(gpu_->service_stream()));
    HIP_TRY(hipStreamSynchronize(gpu_->service_stream()));
    return absl::OkStatus();
  });
}

absl::Status Inspector::Fill(const kernels::Spans& spans) {
  return Run([&](hipStream_t stream) {
    return gpu_->Launch(kernels::kFillPattern, GridFor(spans), stream, spans);
  });
}

absl::StatusOr<Mismatch> Inspector::Check(const kernels::Spans& spans) {
  // The report is summed in device memory, as not every bus has atomics.
  auto& report = *reinterpret_cast<CheckReport*>(staging_);
  auto* on_device = reinterpret_cast<uint8_t*>(report_);
  report = {.first_wrong = ~0ULL};
  const uint32_t nonce = nonce_ = kernels::Mix(nonce_, 0x5bd1e995) | 1;
  const Grid copy = {{1}, {sizeof report}};
  RETURN_IF_ERROR(Run([&](hipStream_t stream) -> absl::Status {
    RETURN_IF_ERROR(
        gpu_->Launch(kernels::kCopyBytes, copy, stream, on_device, staging_, sizeof report));
    RETURN_IF_ERROR(
        gpu_->Launch(kernels::kCheckPattern, GridFor(spans), stream, spans, report_, nonce));
    return gpu_->Launch(kernels::kCopyBytes, copy, stream, staging_, on_device, sizeof report);
  }));
  uint64_t bytes = 0;
  for (const kernels::Span& span : spans.each) bytes += span.bytes;
  const uint64_t read =
      uint64_t{report.vectors_read} * kernels::kVectorBytes + report.loose_bytes_read;
  if (report.nonce != nonce)
    return Failure("the check kernel had not run when its stream was done");
  if (read != bytes)
    return Failure(absl::StrCat("the check kernel read ", read, " of ", bytes, " bytes"));
  return Mismatch{report.wrong_bytes, reinterpret_cast<const uint8_t*>(report.first_wrong)};
}

absl::Status Inspector::Read(Path path, const uint8_t* from, std::span<uint8_t> bytes) {
  std::ranges::transform(bytes, staging_, [](uint8_t expected) { return ~expected; });
  RETURN_IF_ERROR(Run([&](hipStream_t stream) -> absl::Status {
    if (path == Path::kKernel) {
      return gpu_->Launch(kernels::kCopyBytes, ThreadsFor(bytes.size()), stream, staging_, from,
                          bytes.size());
    }
    HIP_TRY(hipMemcpyAsync(staging_, from, bytes.size(), hipMemcpyDeviceToHost, stream));
    return absl::OkStatus();
  }));
  std::memcpy(bytes.data(), staging_, bytes.size());
  return absl::OkStatus();
}

}  // namespace hipvet
