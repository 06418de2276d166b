#ifndef HIPVET_SERVER_DAEMON_PROCESS_FILE_LOCK_H_
#define HIPVET_SERVER_DAEMON_PROCESS_FILE_LOCK_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "common/files/descriptor.h"

namespace hipvet::daemon {

// An exclusive lock that any user can contend for, and that ends with its process.
class FileLock {
 public:
  // Null if it is held.
  static absl::StatusOr<std::shared_ptr<FileLock>> TryToTake(const std::filesystem::path& path);

  explicit FileLock(Descriptor file) : file_(std::move(file)) {}
  ~FileLock();

 private:
  Descriptor file_;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_PROCESS_FILE_LOCK_H_
