#include "server/harness/kernel_images.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "kernels/sources.h"
#include "server/harness/outcome.h"

namespace hipvet {
namespace {

constexpr size_t kLongestLog = 8000;

absl::Status CompilerRefused(const kernels::Source& source, std::string_view log, Release release) {
  v1::Evidence evidence;
  evidence.set_call("hiprtcCompileProgram");
  evidence.set_output(absl::StrReplaceAll(absl::CHexEscape(log.substr(0, kLongestLog)),
                                          {{"\\n", "\n"}, {"\\'", "'"}, {"\\\"", "\""}}));
  if (source.rocm_header == nullptr && KernelsKnownToCompile(release)) {
    return StatusOf(v1::OUTCOME_FAIL, absl::StrCat("hipRTC cannot compile ", source.name),
                    evidence);
  }
  return StatusOf(v1::OUTCOME_ERROR,
                  absl::StrCat("hipRTC cannot compile ", source.name,
                               ", which has never been tried on this release"),
                  evidence);
}

}  // namespace

absl::StatusOr<const void*> KernelImages::For(kernels::Program program,
                                              const hipDeviceProp_tR0600& device) {
  const kernels::Source& source = kernels::SourceOf(program);
  if (hipvetKernelImage != nullptr) {
    if (const void* image = hipvetKernelImage(source.name)) return image;
    return source.absence != nullptr ? Unsupported(source.absence)
                                     : CompilerRefused(source, "", release_);
  }
  const auto [entry, added] = compiled_.try_emplace({program, device.gcnArchName});
  absl::StatusOr<std::string>& code = entry->second;
  if (added) code = compiler_.Compile(program, device.gcnArchName, device.warpSize);
  if (code.ok()) return code->data();
  if (absl::IsUnimplemented(code.status())) return Unsupported(code.status().message());
  if (absl::IsInvalidArgument(code.status()))
    return CompilerRefused(source, code.status().message(), release_);
  return CannotJudge(code.status().message());
}

}  // namespace hipvet
