#ifndef HIPVET_SERVER_HIP_SHARED_LIBRARY_H_
#define HIPVET_SERVER_HIP_SHARED_LIBRARY_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hipvet {

// A library opened with dlopen. It is never closed: GPU runtimes do not survive that.
class SharedLibrary {
 public:
  static absl::StatusOr<SharedLibrary> Open(const std::filesystem::path& file);

  // Leaves `function` null if there is no such symbol.
  template <typename Function>
  void Find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(Address(symbol));
  }

  template <typename Function>
  absl::Status Require(const char* symbol, Function*& function) const {
    Find(symbol, function);
    return function != nullptr ? absl::OkStatus() : Lacks(symbol);
  }

 private:
  SharedLibrary(std::filesystem::path file, void* handle)
      : file_(std::move(file)), handle_(handle) {}
  void* Address(const char* symbol) const;
  absl::Status Lacks(const char* symbol) const;

  std::filesystem::path file_;
  void* handle_;
};

// The file of the library in this process whose name starts with `stem`, or else empty.
std::filesystem::path LoadedLibrary(std::string_view stem);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_SHARED_LIBRARY_H_
