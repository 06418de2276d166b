// HIP's module, launch and symbol calls.
#include <deque>
#include <map>

#include "absl/base/no_destructor.h"
#include "server/hip/simulated/grid.h"
#include "server/hip/simulated/kernel_table.h"
#include "server/hip/simulated/scheduler.h"

namespace hipvet::simulated {
namespace {

struct Function {
  const CompiledKernel* kernel;
  Variable* variable;
};

// Modules stay loaded, as the worker never unloads one.
struct Module {
  Variable* variable = nullptr;  // In device memory.
  std::deque<Function> functions;
};

// What start-up code has registered: kernels by their keys, and one module a device.
struct Registry {
  std::mutex mutex;
  std::deque<Module> modules;
  std::map<const void*, const CompiledKernel*> kernels;
  std::map<int, Module*> registered_modules;
  const void* variable_key = nullptr;
};

Registry& TheRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

// With the registry locked.
Module& NewModule() {
  Module& module = TheRegistry().modules.emplace_back();
  hipMalloc(reinterpret_cast<void**>(&module.variable), sizeof(Variable));
  return module;
}

Variable* RegisteredVariable() {
  const std::lock_guard lock(TheRegistry().mutex);
  Module*& module = TheRegistry().registered_modules[CurrentDevice()];
  if (module == nullptr) module = &NewModule();
  return module->variable;
}

// Null if the range is not within the registered variable.
char* SymbolRange(const void* symbol, size_t bytes, size_t offset) {
  if (symbol != TheRegistry().variable_key || offset + bytes > sizeof(Variable)) return nullptr;
  return reinterpret_cast<char*>(RegisteredVariable()) + offset;
}

hipError_t Launch(const Function& function, const Shape& shape, bool cooperative,
                  hipStream_t stream, void** arguments) {
  if (Count(shape.grid) == 0 || Count(shape.block) == 0 || Count(shape.block) > 1024 ||
      shape.shared_bytes > kSharedMemoryBytes) {
    return Return(TheMachine().version < HipVersion(7, 0) ? hipErrorInvalidConfiguration
                                                          : hipErrorInvalidValue);
  }
  Together together =
      function.kernel->program == kernels::Program::kCore ? Together::kThreads : Together::kBlock;
  if (cooperative) {
    if (Count(shape.grid) > kMultiprocessors * (kThreadsPerMultiprocessor / Count(shape.block))) {
      return Return(hipErrorCooperativeLaunchTooLarge);
    }
    together = Together::kGrid;
  }
  Enqueue(Resolve(stream), [=, thread = function.kernel->bind(arguments)] {
    SwapVariable(*function.variable);
    RunGrid(shape, together, thread);
    SwapVariable(*function.variable);
  });
  return Return();
}

}  // namespace

extern "C" {

// Any pointer will do as an image. There is none where the release could not compile the program.
const void* hipvetKernelImage(const char* program) {
  static constexpr std::pair<std::string_view, int> kSince[] = {
      {"votes.cu", HipVersion(6, 3)},
      {"nested_tiles.cu", HipVersion(7, 1)},
      {"reduce.cu", HipVersion(7, 13)},
      {"async_copy.cu", HipVersion(7, 13)},
      {"scan.cu", HipVersion(7, 15)}};
  for (const auto& [name, since] : kSince) {
    if (name == program && TheMachine().version < since) return nullptr;
  }
  return program;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* /*image*/) {
  const std::lock_guard lock(TheRegistry().mutex);
  return Answer(module, reinterpret_cast<hipModule_t>(&NewModule()));
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t handle, const char* name) {
  const CompiledKernel* kernel = FindKernel(name);
  if (kernel == nullptr) return Return(hipErrorNotFound);
  const std::lock_guard lock(TheRegistry().mutex);
  Module& module = *reinterpret_cast<Module*>(handle);
  return Answer(function, reinterpret_cast<hipFunction_t>(
                              &module.functions.emplace_back(kernel, module.variable)));
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, size_t* bytes, hipModule_t module,
                              const char* name) {
  if (name != std::string_view(kernels::kVariableName)) return Return(hipErrorNotFound);
  *bytes = sizeof(Variable);
  return Answer(address, reinterpret_cast<Module*>(module)->variable);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** /*packed_arguments*/) {
  return Launch(*reinterpret_cast<Function*>(function),
                {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, false,
                stream, arguments);
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x,
                                            unsigned grid_y, unsigned grid_z, unsigned block_x,
                                            unsigned block_y, unsigned block_z,
                                            unsigned shared_bytes, hipStream_t stream,
                                            void** arguments) {
  return Launch(*reinterpret_cast<Function*>(function),
                {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, true, stream,
                arguments);
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                              hipFunction_t /*function*/,
                                                              int block_size,
                                                              size_t /*shared_bytes*/) {
  return Answer(blocks, kThreadsPerMultiprocessor / block_size);
}

void** __hipRegisterFatBinary(const void* wrapper) {
  const bool valid =
      static_cast<const FatBinaryWrapper*>(wrapper)->magic == FatBinaryWrapper().magic;
  return valid ? reinterpret_cast<void**>(&TheRegistry()) : nullptr;
}

void __hipRegisterFunction(void** /*binary*/, const void* key, char* /*host_name*/,
                           const char* name, unsigned /*thread_limit*/, void* /*thread*/,
                           void* /*block*/, void* /*block_size*/, void* /*grid_size*/,
                           int* /*wave_size*/) {
  TheRegistry().kernels[key] = FindKernel(name);
}

void __hipRegisterVar(void** /*binary*/, void* key, char* /*host_name*/, char* /*name*/,
                      int /*external*/, size_t /*bytes*/, int /*constant*/, int /*global*/) {
  TheRegistry().variable_key = key;
}

hipError_t hipLaunchKernel(const void* key, dim3 grid, dim3 block, void** arguments,
                           size_t shared_bytes, hipStream_t stream) {
  return Launch({TheRegistry().kernels.at(key), RegisteredVariable()}, {grid, block, shared_bytes},
                false, stream, arguments);
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                             hipMemcpyKind kind) {
  return hipMemcpy(SymbolRange(symbol, bytes, offset), from, bytes, kind);
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                               hipMemcpyKind kind) {
  return hipMemcpy(to, SymbolRange(symbol, bytes, offset), bytes, kind);
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpyAsync(SymbolRange(symbol, bytes, offset), from, bytes, kind, stream);
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpyAsync(to, SymbolRange(symbol, bytes, offset), bytes, kind, stream);
}

}  // extern "C"
}  // namespace hipvet::simulated
