#include "server/host/sysfs.h"

#include <dirent.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/files/files.h"

namespace hipvet::host {

std::string Printable(std::string_view text) {
  std::string printable(absl::StripAsciiWhitespace(text));
  std::ranges::replace_if(
      printable, [](char c) { return !absl::ascii_isprint(c) && !absl::ascii_isspace(c); }, '?');
  return printable;
}

std::string ReadText(const Path& file) { return Printable(ReadFile(file).value_or("")); }

std::optional<uint64_t> ParseNumber(std::string_view text) {
  uint64_t number = 0;
  const bool parsed =
      text.starts_with("0x") ? absl::SimpleHexAtoi(text, &number) : absl::SimpleAtoi(text, &number);
  return parsed ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> ReadNumber(const Path& file) { return ParseNumber(ReadText(file)); }

std::string_view Field(std::string_view text, std::string_view key) {
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::ConsumePrefix(&line, key)) return absl::StripAsciiWhitespace(line);
  }
  return "";
}

std::vector<std::string> List(const Path& folder) {
  std::vector<std::string> names;
  DIR* const directory = opendir(folder.c_str());
  if (directory == nullptr) return names;
  while (const dirent* entry = readdir(directory)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(directory);
  std::ranges::sort(names);
  return names;
}

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

std::string LinkName(const Path& link) {
  std::error_code ignored;
  return Printable(std::filesystem::read_symlink(link, ignored).filename().string());
}

v1::DeviceFile CheckDeviceFile(const Path& root, const Path& path) {
  const Path real = root / path.relative_path();
  v1::DeviceFile file;
  file.set_path(path);
  if (access(real.c_str(), R_OK | W_OK) == 0) {
    file.set_access(v1::DeviceFile::ACCESS_GRANTED);
    return file;
  }
  // The kernel asks the device cgroup here too, and only that answers EPERM.
  file.set_access(errno == ENOENT  ? v1::DeviceFile::ACCESS_MISSING
                  : errno == EPERM ? v1::DeviceFile::ACCESS_FORBIDDEN
                                   : v1::DeviceFile::ACCESS_DENIED);
  if (struct stat status; stat(real.c_str(), &status) == 0) {
    const group* owner = getgrgid(status.st_gid);
    file.set_group(owner != nullptr ? Printable(owner->gr_name) : std::to_string(status.st_gid));
  }
  return file;
}

}  // namespace hipvet::host
