// Faults in reaching device variables.
#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

FAULT("symbol_offset_ignored", "hipMemcpyFromSymbolAsync ignores its offset.",
      .hidden_by = Without(Capability::kRegistration)) {
  api.hipMemcpyFromSymbolAsync = [](void* to, const void* symbol, size_t bytes, size_t offset,
                                    auto... rest) {
    return real.hipMemcpyFromSymbolAsync(to, symbol, bytes, Fires(offset != 0) ? 0 : offset,
                                         rest...);
  };
}

FAULT("symbol_copy_on_null_stream",
      "hipMemcpyToSymbolAsync goes to the null stream rather than a non-blocking one.",
      .hidden_by = Without(Capability::kRegistration)) {
  api.hipMemcpyToSymbolAsync = [](const void* symbol, const void* from, size_t bytes, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
    return real.hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind,
                                       Fires(IsNonBlocking(stream)) ? nullptr : stream);
  };
}

FAULT("variable_has_a_shadow",
      "hipModuleGetGlobal gives a copy of the variable, which kernels never see.") {
  api.hipModuleGetGlobal = [](void** address, size_t* bytes, auto... rest) {
    const hipError_t error = real.hipModuleGetGlobal(address, bytes, rest...);
    return Fires(error == hipSuccess) ? real.hipMalloc(address, *bytes) : error;
  };
}

// A copy to a symbol starts at the given offset in bytes.
FAULT("symbol_upload_aligns_offset", "hipMemcpyToSymbol rounds its offset down to a whole word.",
      .hidden_by = Without(Capability::kRegistration)) {
  if (real.hipMemcpyToSymbol == nullptr) return;
  api.hipMemcpyToSymbol = [](const void* symbol, const void* from, size_t bytes, size_t offset,
                             hipMemcpyKind kind) {
    if (Fires(bytes > 0 && offset % 4 != 0)) offset -= offset % 4;
    return real.hipMemcpyToSymbol(symbol, from, bytes, offset, kind);
  };
}

}  // namespace
}  // namespace hipvet::faults
