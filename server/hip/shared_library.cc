#include "server/hip/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "absl/strings/str_cat.h"

namespace hipvet {

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const std::filesystem::path& file) {
  // Lazily, as a program that was linked against it binds.
  void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return absl::NotFoundError(dlerror());
  return SharedLibrary(file, handle);
}

void* SharedLibrary::Address(const char* symbol) const { return dlsym(handle_, symbol); }

absl::Status SharedLibrary::Lacks(const char* symbol) const {
  return absl::NotFoundError(absl::StrCat(file_.native(), " has no ", symbol));
}

std::filesystem::path LoadedLibrary(std::string_view stem) {
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    const std::filesystem::path file = library->l_name;
    if (file.filename().native().starts_with(stem)) return file;
  }
  return {};
}

}  // namespace hipvet
