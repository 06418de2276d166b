// Preloaded, this keeps in the folder $FAKE_DISK what a power cut would leave: each file's content
// and each folder's list of names, as they were at their last sync. A record is named after its
// path, with `%` for `/`. Two other files there give orders:
//
//   fuse   each sync takes a byte off it, and the one that finds it empty kills the process instead
//   full   the disk says that it has no room

#include <dlfcn.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

namespace fs = std::filesystem;

fs::path OnDisk(const std::string& name) { return fs::path(std::getenv("FAKE_DISK")) / name; }

void BurnFuse() {
  std::error_code absent;
  const uintmax_t left = fs::file_size(OnDisk("fuse"), absent);
  if (absent) return;
  if (left == 0) raise(SIGKILL);
  fs::resize_file(OnDisk("fuse"), left - 1);
}

int Sync(int descriptor) {
  BurnFuse();
  std::string path = fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor));
  const fs::path draft = OnDisk("draft" + std::to_string(descriptor));
  if (std::ofstream record(draft); fs::is_directory(path)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      record << entry.path().filename().native() << "\n";
    }
  } else {
    // Through the same descriptor: closing another would drop the process's locks on the file.
    std::array<char, 1 << 16> block;
    for (ssize_t size = 0;
         (size = pread(descriptor, block.data(), block.size(), record.tellp())) > 0;) {
      record.write(block.data(), size);
    }
  }
  std::ranges::replace(path, '/', '%');
  fs::rename(draft, OnDisk(path));
  return 0;
}

}  // namespace

int fsync(int descriptor) { return Sync(descriptor); }
int fdatasync(int descriptor) { return Sync(descriptor); }

int statvfs(const char* path, struct statvfs* facts) noexcept {
  const int result = reinterpret_cast<decltype(&statvfs)>(dlsym(RTLD_NEXT, "statvfs"))(path, facts);
  if (fs::exists(OnDisk("full"))) facts->f_bavail = 0;
  return result;
}
