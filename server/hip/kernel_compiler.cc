#include "server/hip/kernel_compiler.h"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/digest.h"
#include "common/status_macros.h"
#include "kernels/sources.h"
#include "server/hip/abi.h"
#include "server/hip/rocm_search.h"
#include "server/hip/shared_library.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;

// Each rollout adds a few small files, so only age needs a bound.
constexpr std::chrono::days kCacheLifetime(90);

struct HipRtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HIPVET_ENTRY(result, name, parameters) result(*name) parameters = nullptr;
  HIPVET_HIPRTC_FUNCTIONS(HIPVET_ENTRY)
#undef HIPVET_ENTRY
};

absl::StatusOr<HipRtc> OpenHipRtc(const fs::path& file) {
  const absl::StatusOr<SharedLibrary> library = SharedLibrary::Open(file);
  absl::Status status = library.status();
  HipRtc rtc;
#define HIPVET_REQUIRE(result, name, parameters) \
  if (status.ok()) status = library->Require(#name, rtc.name);
  HIPVET_HIPRTC_FUNCTIONS(HIPVET_REQUIRE)
#undef HIPVET_REQUIRE
  if (!status.ok())
    return absl::FailedPreconditionError(absl::StrCat("no hipRTC: ", status.message()));
  return rtc;
}

absl::StatusOr<std::string> RunHipRtc(const fs::path& file, const kernels::Source& source,
                                      const std::vector<std::string>& options) {
  ASSIGN_OR_RETURN(const HipRtc rtc, OpenHipRtc(file));
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const kernels::Source& header : kernels::SharedHeaders()) {
    names.push_back(header.name);
    texts.push_back(header.text.data());
  }
  // ROCm's optional headers include it, and use only what hipRTC has built in.
  names.push_back("type_traits");
  texts.push_back("\n");

  hiprtcProgram program = nullptr;
  const char* const terminated = source.text.data();
  if (const hiprtcResult error = rtc.hiprtcCreateProgram(
          &program, terminated, source.name, names.size(), texts.data(), names.data())) {
    return absl::InvalidArgumentError(absl::StrCat("hiprtcCreateProgram returned ", error));
  }
  const absl::Cleanup destroy = [&] { rtc.hiprtcDestroyProgram(&program); };
  const auto read = [&](auto get_size, auto get) {
    size_t size = 0;
    std::string text(get_size(program, &size) == 0 ? size : 0, '\0');
    return !text.empty() && get(program, text.data()) == 0 ? text : "";
  };

  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());
  const hiprtcResult error = rtc.hiprtcCompileProgram(program, arguments.size(), arguments.data());
  std::string code = error == 0 ? read(rtc.hiprtcGetCodeSize, rtc.hiprtcGetCode) : "";
  if (!code.empty()) return code;
  return absl::InvalidArgumentError(
      absl::StrCat("hiprtcCompileProgram returned ", error, "\n",
                   read(rtc.hiprtcGetProgramLogSize, rtc.hiprtcGetProgramLog).c_str()));
}

// Changes whenever the file is replaced: ctime cannot be set back, as packages do with mtime.
std::string Identity(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "";
  return absl::StrCat(file.native(), " ", status.st_ino, " ", status.st_size, " ",
                      status.st_ctim.tv_sec, ".", status.st_ctim.tv_nsec, "\n");
}

std::string CompilerIdentity(const fs::path& runtime) {
  std::vector<std::string> files = {Identity(LoadedLibrary("libamd_comgr.so"))};
  std::error_code unreadable;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(runtime.parent_path(), unreadable)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("libhiprtc") || name.starts_with("libamd_comgr") ||
        name.starts_with("libLLVM") || name.starts_with("libclang-cpp")) {
      files.push_back(Identity(entry.path()));
    }
  }
  std::ranges::sort(files);
  // hipRTC reads extra options from these.
  for (const char* variable : {"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND"}) {
    if (const char* value = std::getenv(variable)) files.emplace_back(value);
  }
  return absl::StrJoin(files, "");
}

// An entry starts with its code's digest, so that a torn file is a miss rather than a bad GPU.
std::string ReadEntry(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::string digest;
  std::getline(in, digest);
  std::stringstream code;
  code << in.rdbuf();
  return Digest(code.view()) == digest ? std::move(code).str() : "";
}

// Failure is ignored: a cache that cannot be written only costs time.
void WriteEntry(const fs::path& file, const std::string& code) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const auto oldest = fs::file_time_type::clock::now() - kCacheLifetime;
  for (const fs::directory_entry& entry : fs::directory_iterator(file.parent_path(), ignored)) {
    if (entry.path().extension() == file.extension() && entry.last_write_time(ignored) < oldest) {
      fs::remove(entry.path(), ignored);
    }
  }
  const fs::path partial =
      fs::path(file).replace_extension(absl::StrCat(getpid(), file.extension().native()));
  std::ofstream(partial, std::ios::binary) << Digest(code) << '\n' << code;
  fs::rename(partial, file, ignored);
}

}  // namespace

KernelCompiler::KernelCompiler(fs::path runtime, fs::path cache)
    : runtime_(std::move(runtime)), cache_(std::move(cache)) {}

absl::StatusOr<std::string> KernelCompiler::Compile(kernels::Program program,
                                                    const std::string& target,
                                                    int wave_size) const {
  const kernels::Source& source = kernels::SourceOf(program);
  std::vector<std::string> options = {"--offload-arch=" + target, "-O3", "-std=c++17",
                                      absl::StrCat("-DHIPVET_WAVE_SIZE=", wave_size),
                                      "-DHIP_ENABLE_WARP_SYNC_BUILTINS"};
  std::string key = CompilerIdentity(runtime_);
  if (source.rocm_header != nullptr) {
    const fs::path headers = HeadersBeside(runtime_);
    const std::string header = Identity(headers / source.rocm_header);
    if (header.empty()) return absl::UnimplementedError(source.absence);
    // After hipRTC's own folders: a distribution's /usr/include also holds the C library's.
    options.push_back("-idirafter" + headers.native());
    absl::StrAppend(&key, header);
  }
  absl::StrAppend(&key, absl::StrJoin(options, " "), source.text);
  for (const kernels::Source& header : kernels::SharedHeaders()) absl::StrAppend(&key, header.text);

  const fs::path entry = cache_ / (Digest(key) + ".kernels");
  std::string code = cache_.empty() ? "" : ReadEntry(entry);
  if (!code.empty()) return code;
  ASSIGN_OR_RETURN(code, RunHipRtc(HipRtcBeside(runtime_), source, options));
  if (!cache_.empty()) WriteEntry(entry, code);
  return code;
}

}  // namespace hipvet
