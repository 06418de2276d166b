// Preloaded, this makes the host seem short of something. $FAKE_VICTIM says who suffers as it
// starts: 0 for a worker, 1 for a worker's child. $FAKE_SHORTAGE says how:
//
//   memory        it is killed, and the kernel's count of kills for want of memory keeps rising
//   nothing       it is killed, and that count stands still
//   descriptors   it has none with which to load a library

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

bool cannot_load = false;

bool IsShortOf(std::string_view what) { return what == std::getenv("FAKE_SHORTAGE"); }

[[gnu::constructor]] void Strike() {
  const char* victim = std::getenv("FAKE_VICTIM");
  if (victim == nullptr || std::string_view(program_invocation_short_name) != "hipvet-worker") {
    return;
  }
  if (std::string_view(victim) == "1") {
    setenv("FAKE_VICTIM", "0", /*overwrite=*/1);
  } else if (IsShortOf("descriptors")) {
    cannot_load = true;
  } else {
    raise(SIGKILL);
  }
}

int OpenCounters() {
  static std::atomic<int> kills = 0;
  const int file = memfd_create("vmstat", MFD_CLOEXEC);
  dprintf(file, "pgfault 7\noom_kill %d\n", IsShortOf("memory") ? ++kills : 0);
  lseek(file, 0, SEEK_SET);
  return file;
}

}  // namespace

// The limit is lowered only meanwhile, because the sanitizers need descriptors of their own.
void* dlopen(const char* path, int flags) noexcept {
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none = {0, usual.rlim_max};
  if (cannot_load) setrlimit(RLIMIT_NOFILE, &none);
  void* library = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"))(path, flags);
  setrlimit(RLIMIT_NOFILE, &usual);
  return library;
}

// Under another name, because glibc's header may define `open` inline.
int Open(const char* path, int flags, mode_t mode) asm("open");
int Open(const char* path, int flags, mode_t mode) {
  return std::string_view(path) == "/proc/vmstat" ? OpenCounters()
                                                  : openat(AT_FDCWD, path, flags, mode);
}
