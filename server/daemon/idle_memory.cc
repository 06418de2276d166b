#include "server/daemon/idle_memory.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <span>

namespace hipvet::daemon {
namespace {

constexpr int64_t kFaultsWorthReleasing = 64;

int64_t PageFaults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

// Most of what is resident is the code of gRPC and OpenSSL. Unmapped, it stays in the page cache
// until the host has a better use for that, and is mapped again when it runs.
int UnmapCode(dl_phdr_info* object, size_t, void*) {
  const uintptr_t page = getpagesize();
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const uintptr_t address = object->dlpi_addr + segment.p_vaddr;
    const uintptr_t begin = (address + page - 1) / page * page;
    const uintptr_t end = (address + segment.p_filesz) / page * page;
    if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
  }
  return 0;
}

}  // namespace

void IdleMemory::Release() {
  if (PageFaults() - faults_ < kFaultsWorthReleasing) return;
  malloc_trim(0);
  dl_iterate_phdr(UnmapCode, nullptr);
  faults_ = PageFaults();
}

}  // namespace hipvet::daemon
