#include "server/hip/rocm_search.h"

#include <string.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRuntimeStem = "libamdhip64.so.";
constexpr std::string_view kMultiarch = "x86_64-linux-gnu";

// The entries of `folder` whose names start with `stem`, highest version first.
std::vector<fs::path> Versions(const fs::path& folder, std::string_view stem) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().filename().native().starts_with(stem)) found.push_back(entry.path());
  }
  std::ranges::sort(found, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  return found;
}

void AddInstallation(const fs::path& prefix, std::vector<fs::path>& folders) {
  folders.insert(folders.end(), {prefix / "lib", prefix / "lib64", prefix / "lib" / kMultiarch});
}

std::vector<fs::path> Folders(const RocmSearch& search) {
  std::vector<fs::path> folders;
  if (!search.rocm_path.empty()) {
    AddInstallation(search.rocm_path, folders);
    return folders;
  }
  if (!search.rocm_path_variable.empty()) AddInstallation(search.rocm_path_variable, folders);
  for (const std::string_view folder :
       absl::StrSplit(search.library_path, ':', absl::SkipEmpty())) {
    folders.emplace_back(folder);
  }
  folders.push_back(search.root / "opt/rocm/lib");
  for (const fs::path& prefix : Versions(search.root / "opt", "rocm-")) {
    folders.push_back(prefix / "lib");
  }
  AddInstallation(search.root / "usr", folders);
  return folders;
}

}  // namespace

std::optional<fs::path> FindHipRuntime(const RocmSearch& search, std::vector<std::string>& tried) {
  for (const fs::path& folder : Folders(search)) {
    tried.push_back((folder / kRuntimeStem).native() + "N");
    for (const fs::path& file : Versions(folder, kRuntimeStem)) {
      // Only the soname: that is what programs load, and it is the link that an upgrade moves.
      int major = 0;
      const std::string name = file.filename();
      if (absl::SimpleAtoi(absl::StripPrefix(name, kRuntimeStem), &major)) return file;
    }
  }
  return std::nullopt;
}

fs::path HipRtcBeside(const fs::path& runtime) {
  return runtime.parent_path() / ("libhiprtc.so" + runtime.extension().native());
}

fs::path HeadersBeside(const fs::path& runtime) {
  const fs::path folder = runtime.parent_path();
  return (folder.filename() == kMultiarch ? folder.parent_path() : folder).parent_path() /
         "include";
}

}  // namespace hipvet
