#ifndef HIPVET_COMMON_FILES_FILES_H_
#define HIPVET_COMMON_FILES_FILES_H_

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace hipvet {

// The whole of a file, which may be a pipe or belong to /proc. More than `limit` bytes is an error.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     size_t limit = size_t{1} << 30);

struct WriteOptions {
  mode_t mode = 0666;   // Less the umask.
  bool replace = true;  // Otherwise a file that is there gives ALREADY_EXISTS.
};

// A reader sees the old file or all of the new one, even after a power cut.
absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view content,
                                 WriteOptions options = {});
// The same for content that `write` streams to the descriptor.
absl::Status WriteFileAtomically(const std::filesystem::path& path,
                                 absl::FunctionRef<absl::Status(int descriptor)> write,
                                 WriteOptions options = {});

absl::Status WriteAll(int descriptor, std::string_view content);

// Creates a folder and those above it, unless it is there.
absl::Status CreateFolder(const std::filesystem::path& path);

}  // namespace hipvet

#endif  // HIPVET_COMMON_FILES_FILES_H_
