#include "common/installation.h"

namespace hipvet {

std::filesystem::path InstalledFile(std::string_view relative_path) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         relative_path;
}

}  // namespace hipvet
