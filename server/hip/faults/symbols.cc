// Faults in reaching device variables.
#include <string>
#include <tuple>

#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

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

// hipMemcpyFromSymbolAsync reads from `offset` bytes past the start of the symbol.
FAULT("symbol_to_device_copy_drops_offset",
      "hipMemcpyFromSymbolAsync into device memory reads from the start of the symbol.",
      .hidden_by = Without(Capability::kRegistration)) {
  if (real.hipMemcpyFromSymbolAsync == nullptr) return;
  api.hipMemcpyFromSymbolAsync = [](void* to, const void* symbol, size_t bytes, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
    if (Fires(offset > 0 && bytes > 0 && to != nullptr &&
              (kind == hipMemcpyDeviceToDevice ||
               (kind == hipMemcpyDefault && TypeOf(to) == hipMemoryTypeDevice)))) {
      offset = 0;
    }
    return real.hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, stream);
  };
}

// hipModuleGetGlobal returns the global of that name in the module that it was given.
FAULT("module_global_is_cached_by_name",
      "hipModuleGetGlobal gives an earlier module's variable of the same name, size and device.",
      .needs_standard = true) {
  static Ledger<std::tuple<int, std::string, size_t>, void*> known;
  static Ledger<hipModule_t, int> devices;
  api.hipModuleLoadData = [](hipModule_t* loaded, const void* image) {
    const hipError_t error = real.hipModuleLoadData(loaded, image);
    if (error == hipSuccess) devices.Put(*loaded, CurrentDevice());
    return error;
  };
  api.hipModuleGetGlobal = [](hipDeviceptr_t* pointer, size_t* bytes, hipModule_t owner,
                              const char* name) {
    const hipError_t error = real.hipModuleGetGlobal(pointer, bytes, owner, name);
    if (error != hipSuccess || pointer == nullptr || devices.Get(owner) != CurrentDevice())
      return error;
    size_t size = 0;
    real.hipModuleGetGlobal(pointer, &size, owner, name);
    const std::tuple<int, std::string, size_t> key(CurrentDevice(), name, size);
    if (const auto first = known.Get(key)) {
      if (Fires(*first != *pointer)) *pointer = *first;
    } else {
      known.Put(key, *pointer);
    }
    return error;
  };
}

}  // namespace
}  // namespace hipvet::faults
