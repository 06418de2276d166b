#include "common/files/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/files/descriptor.h"

namespace hipvet {
namespace {

absl::Status Cannot(std::string_view verb, const std::filesystem::path& path, int error = errno) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", verb, " ", path.native()));
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return Cannot("read", path);
  std::string content;
  std::array<char, 1 << 16> block;
  while (content.size() <= limit) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (count < 0) return Cannot("read", path);
    if (count == 0) return content;
    content.append(block.data(), count);
  }
  return absl::OutOfRangeError(absl::StrCat(path.native(), " is larger than ", limit, " bytes"));
}

absl::Status WriteAll(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, content.data(), content.size()));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot write");
    content.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view content,
                                 WriteOptions options) {
  return WriteFileAtomically(
      path,
      [&](int file) {
        return WriteAll(file, content).ok() ? absl::OkStatus() : Cannot("write", path);
      },
      options);
}

absl::Status WriteFileAtomically(const std::filesystem::path& path,
                                 absl::FunctionRef<absl::Status(int descriptor)> write,
                                 WriteOptions options) {
  std::random_device random;
  const std::filesystem::path draft =
      path.parent_path() / absl::StrCat(".hipvet-", absl::Hex(random()), absl::Hex(random()));
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, options.mode));
  if (!file.valid()) return Cannot("write", path);
  const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };
  if (absl::Status status = write(file.get()); !status.ok()) return status;
  if (fsync(file.get()) != 0) return Cannot("write", path);
  const int published =
      options.replace ? rename(draft.c_str(), path.c_str()) : link(draft.c_str(), path.c_str());
  return published == 0 ? absl::OkStatus() : Cannot("write", path);
}

absl::Status CreateFolder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return error ? Cannot("create", path, error.value()) : absl::OkStatus();
}

}  // namespace hipvet
