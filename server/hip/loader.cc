#include "server/hip/loader.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/installation.h"
#include "common/status_macros.h"
#include "server/hip/api.h"
#include "server/hip/rocm_search.h"
#include "server/hip/shared_library.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;
using Failure = v1::StartFailure;

constexpr int kOldestHip = 6;
constexpr int kNewestSimulatedRelease = HipVersion(7, 15);
constexpr char kNvidiaDriverLibrary[] = "libcuda.so.1";

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool Exists(const fs::path& file) {
  std::error_code unreadable;
  return fs::exists(file, unreadable);
}

// "6.2" or "6.3.42134".
absl::StatusOr<int> ParseRelease(std::string_view text) {
  if (text.empty()) return kNewestSimulatedRelease;
  const std::vector<std::string_view> parts = absl::StrSplit(text, '.');
  uint32_t numbers[3] = {};
  bool valid = parts.size() == 2 || parts.size() == 3;
  for (size_t i = 0; valid && i < parts.size(); ++i) {
    valid = absl::SimpleAtoi(parts[i], &numbers[i]) && numbers[i] < (i < 2 ? 100 : 100'000);
  }
  if (!valid || numbers[0] < kOldestHip) {
    return absl::InvalidArgumentError(absl::StrCat("the simulator cannot act as release '", text,
                                                   "'; write one from 6.0 on, such as 6.2"));
  }
  return HipVersion(numbers[0], numbers[1], numbers[2]);
}

// AMD's sixteen bytes are text already; NVIDIA's are binary.
std::string UuidText(const hipUUID& uuid, bool cuda) {
  const std::string_view bytes(uuid.bytes, sizeof uuid.bytes);
  if (!cuda) return absl::StrCat("GPU-", absl::CHexEscape(bytes.substr(0, bytes.find('\0'))));
  std::string text = absl::BytesToHexString(bytes);
  for (const int dash : {20, 16, 12, 8}) text.insert(dash, "-");
  return "GPU-" + text;
}

template <size_t kSize>
std::string Text(const char (&field)[kSize]) {
  return absl::CHexEscape(std::string_view(field, strnlen(field, kSize)));
}

// Each step records why it failed in `failure_`, and returns false.
class Loader {
 public:
  explicit Loader(const v1::RuntimeOptions& options) : options_(options) {}

  std::variant<LoadedRuntime, Failure> Load(absl::FunctionRef<absl::Status()> before_first_call) {
    if (!Choose() || !Open()) return failure_;
    if (const absl::Status prepared = before_first_call(); !prepared.ok()) {
      Fail(Failure::STAGE_CONFIGURATION, prepared.message());
      return failure_;
    }
    if (!Start()) return failure_;
    return runtime_;
  }

 private:
  bool Fail(Failure::Stage stage, std::string_view message) {
    failure_.set_stage(stage);
    failure_.set_message(message);
    return false;
  }

  bool Succeeded(const char* call, hipError_t error) {
    if (error == hipSuccess) return true;
    failure_.set_hip_error(error);
    return Fail(Failure::STAGE_INITIALIZE,
                absl::StrCat(call, " returned ", hipGetErrorName(error), " (", error, ")"));
  }

  bool Take(v1::Platform platform, const fs::path& library) {
    failure_.set_platform(platform);
    runtime_.description.set_platform(platform);
    runtime_.library = library;
    runtime_.release.cuda = platform == v1::PLATFORM_NVIDIA;
    return true;
  }

  bool Choose() {
    const v1::Platform wanted = options_.platform();
    failure_.set_platform(wanted);
    if (wanted == v1::PLATFORM_SIMULATED) {
      return Take(wanted, InstalledFile("lib/libhip_simulated.so"));
    }
    std::optional<fs::path> rocm;
    if (wanted != v1::PLATFORM_NVIDIA) {
      std::vector<std::string> tried;
      rocm = FindHipRuntime(
          {options_.rocm_path(), Variable("ROCM_PATH"), Variable("LD_LIBRARY_PATH")}, tried);
      failure_.mutable_paths_tried()->Add(tried.begin(), tried.end());
    }
    const bool amd_only = wanted == v1::PLATFORM_AMD ||
                          (wanted != v1::PLATFORM_NVIDIA && !options_.rocm_path().empty());
    // One image often serves both vendors' hosts, so the driver that is loaded decides.
    const bool only_nvidia_loaded = Exists("/dev/nvidiactl") && !Exists("/dev/kfd");
    if (rocm && (amd_only || !only_nvidia_loaded)) return Take(v1::PLATFORM_AMD, *rocm);
    if (!amd_only) {
      failure_.add_paths_tried(kNvidiaDriverLibrary);
      if (SharedLibrary::Open(kNvidiaDriverLibrary).ok()) {
        return Take(v1::PLATFORM_NVIDIA, InstalledFile("lib/libhip_cuda.so"));
      }
    }
    return Fail(Failure::STAGE_NOT_FOUND, "no GPU runtime is installed");
  }

  bool Open() {
    const v1::Platform platform = runtime_.description.platform();
    int major = kOldestHip;
    if (platform == v1::PLATFORM_AMD &&
        absl::SimpleAtoi(runtime_.library.extension().native().substr(1), &major) &&
        major < kOldestHip) {
      return Fail(
          Failure::STAGE_CONFIGURATION,
          absl::StrCat(runtime_.library.native(), " is older than HIP 6, which hipvet needs"));
    }
    if (const absl::Status filled = FillApi(runtime_.library); !filled.ok()) {
      // The other two libraries are hipvet's own.
      return Fail(platform == v1::PLATFORM_AMD ? Failure::STAGE_LOAD : Failure::STAGE_CONFIGURATION,
                  filled.message());
    }
    if (platform != v1::PLATFORM_SIMULATED) return true;
    const absl::StatusOr<int> release = ParseRelease(options_.simulated_release());
    if (!release.ok()) return Fail(Failure::STAGE_CONFIGURATION, release.status().message());
    hipvetSimulate(std::max(options_.simulated_gpus(), 1U), *release,
                   options_.simulated_wave_size() == 32 ? 32 : 64);
    return true;
  }

  bool Start() {
    int count = 0;
    int version = 0;
    if (!Succeeded("hipGetDeviceCount", hipGetDeviceCount(&count)) ||
        !Succeeded("hipGetDeviceCount", count > 0 ? hipSuccess : hipErrorNoDevice) ||
        !Succeeded("hipInit", hipInit(0)) ||
        !Succeeded("hipRuntimeGetVersion", hipRuntimeGetVersion(&version))) {
      return false;
    }
    if (runtime_.release.cuda) {
      runtime_.description.set_version(absl::StrCat(version / 1000, ".", version % 1000 / 10));
    } else {
      runtime_.release.hip_version = version;
      runtime_.description.set_version(absl::StrCat(version / HipVersion(1, 0), ".",
                                                    version / HipVersion(0, 1) % 100, ".",
                                                    version % HipVersion(0, 1)));
    }
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      if (!AddDevice(ordinal)) return false;
    }
    NameLibraries();
    return true;
  }

  bool AddDevice(int ordinal) {
    hipDeviceProp_tR0600 properties{};
    char address[32] = {};
    if (!Succeeded("hipGetDeviceProperties", hipGetDevicePropertiesR0600(&properties, ordinal)) ||
        !Succeeded("hipDeviceGetPCIBusId",
                   hipDeviceGetPCIBusId(address, sizeof address, ordinal))) {
      return false;
    }
    v1::Device& device = *runtime_.description.add_devices();
    device.set_ordinal(ordinal);
    device.set_pci_address(absl::AsciiStrToLower(Text(address)));
    device.set_uuid(UuidText(properties.uuid, runtime_.release.cuda));
    device.set_model(Text(properties.name));
    device.set_architecture(Text(properties.gcnArchName));
    device.set_memory_bytes(properties.totalGlobalMem);
    device.set_wave_size(properties.warpSize);
    return true;
  }

  void NameLibraries() {
    for (const fs::path& file :
         {runtime_.library, LoadedLibrary("libhsa-runtime64.so"), LoadedLibrary("libamd_comgr.so"),
          LoadedLibrary("libcuda.so"),
          runtime_.description.platform() == v1::PLATFORM_AMD ? HipRtcBeside(runtime_.library)
                                                              : ""}) {
      std::error_code absent;
      const fs::path real = fs::canonical(file, absent);
      if (!absent) runtime_.description.add_libraries(real.native());
    }
  }

  const v1::RuntimeOptions& options_;
  LoadedRuntime runtime_;
  Failure failure_;
};

}  // namespace

absl::Status FillApi(const fs::path& library) {
  ASSIGN_OR_RETURN(const SharedLibrary opened, SharedLibrary::Open(library));
  absl::Status status;
#define HIPVET_FIND(result, name, parameters) opened.Find(#name, hip_api.name);
#define HIPVET_REQUIRE(result, name, parameters) status.Update(opened.Require(#name, hip_api.name));
  HIPVET_HIP_REQUIRED_FUNCTIONS(HIPVET_REQUIRE)
  HIPVET_HIP_OPTIONAL_FUNCTIONS(HIPVET_FIND)
  HIPVET_HIP_COMPILER_FUNCTIONS(HIPVET_FIND)
  HIPVET_EXTENSION_FUNCTIONS(HIPVET_FIND)
#undef HIPVET_REQUIRE
#undef HIPVET_FIND
  return status;
}

std::variant<LoadedRuntime, Failure> LoadRuntime(
    const v1::RuntimeOptions& options, absl::FunctionRef<absl::Status()> before_first_call) {
  return Loader(options).Load(before_first_call);
}

}  // namespace hipvet
