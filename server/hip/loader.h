// Chooses a runtime, fills hip_api from it, and starts it.
#ifndef HIPVET_SERVER_HIP_LOADER_H_
#define HIPVET_SERVER_HIP_LOADER_H_

#include <filesystem>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hipvet/v1/runtime.pb.h"
#include "server/hip/capabilities.h"

namespace hipvet {

struct LoadedRuntime {
  v1::Runtime description;  // With at least one device.
  Release release;
  std::filesystem::path library;
};

// `before_first_call` runs once the table is filled, and may wrap it. Call this once a process.
std::variant<LoadedRuntime, v1::StartFailure> LoadRuntime(
    const v1::RuntimeOptions& options, absl::FunctionRef<absl::Status()> before_first_call);

// Fills hip_api from `library`, calling nothing in it.
absl::Status FillApi(const std::filesystem::path& library);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HIP_LOADER_H_
