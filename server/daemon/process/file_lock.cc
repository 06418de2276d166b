#include "server/daemon/process/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

namespace hipvet::daemon {

absl::StatusOr<std::shared_ptr<FileLock>> FileLock::TryToTake(const std::filesystem::path& path) {
  // The folder may be everybody's: the name could be a link or a FIFO, and Linux refuses a plain
  // O_CREAT of another user's file there.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  Descriptor file(open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0444));
  if (file.valid()) {
    fchmod(file.get(), 0444);  // Whatever the umask.
  } else if (errno == EEXIST) {
    file = Descriptor(open(path.c_str(), kFlags));
  }
  if (file.valid() && flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
    return std::make_shared<FileLock>(std::move(file));
  }
  if (errno == EWOULDBLOCK) return nullptr;
  return absl::ErrnoToStatus(errno, "cannot lock " + path.native());
}

// Closing is not enough while a child that is being spawned has a copy of the descriptor.
FileLock::~FileLock() { flock(file_.get(), LOCK_UN); }

}  // namespace hipvet::daemon
