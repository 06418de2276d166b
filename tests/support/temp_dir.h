#ifndef HIPVET_TESTS_SUPPORT_TEMP_DIR_H_
#define HIPVET_TESTS_SUPPORT_TEMP_DIR_H_

#include <filesystem>
#include <string>
#include <string_view>

namespace hipvet::test {

// A new folder, removed with its contents. Its path is short enough for a Unix socket.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

  // Creates the file and the folders above it, and returns its path.
  std::string Write(std::string_view name, std::string_view content) const;
  // Empty if there is no such file.
  std::string Read(std::string_view name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_SUPPORT_TEMP_DIR_H_
