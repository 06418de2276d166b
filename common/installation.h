#ifndef HIPVET_COMMON_INSTALLATION_H_
#define HIPVET_COMMON_INSTALLATION_H_

#include <filesystem>
#include <string_view>

namespace hipvet {

// A file of the installation that this program belongs to, such as "bin/hipvet-worker".
std::filesystem::path InstalledFile(std::string_view relative_path);

}  // namespace hipvet

#endif  // HIPVET_COMMON_INSTALLATION_H_
