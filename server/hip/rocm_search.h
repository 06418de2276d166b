// Finds the host's ROCm.
#ifndef HIPVET_SERVER_HIP_ROCM_SEARCH_H_
#define HIPVET_SERVER_HIP_ROCM_SEARCH_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hipvet {

struct RocmSearch {
  std::string rocm_path;           // From --rocm-path. If set, nothing else is tried.
  std::string rocm_path_variable;  // ROCM_PATH.
  std::string library_path;        // LD_LIBRARY_PATH.
  std::filesystem::path root = "/";
};

// The libamdhip64.so.N that the host's jobs would get. In order: the flag, ROCM_PATH,
// LD_LIBRARY_PATH, /opt/rocm, the newest /opt/rocm-VERSION, the distribution's. Adds each place
// that it looked at to `tried`.
std::optional<std::filesystem::path> FindHipRuntime(const RocmSearch& search,
                                                    std::vector<std::string>& tried);

// The hipRTC beside that runtime, of the same major release. It may not exist.
std::filesystem::path HipRtcBeside(const std::filesystem::path& runtime);

// The `include` folder of that runtime's installation. It may not exist.
std::filesystem::path HeadersBeside(const std::filesystem::path& runtime);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_ROCM_SEARCH_H_
