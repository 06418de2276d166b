#include "server/hip/simulated/kernel_table.h"

#include <thread>
#include <tuple>

#include "server/hip/simulated/cooperative_groups.h"

// What a GPU compiler provides. Threads take turns, so the atomic operations need not be atomic.
// NOLINTBEGIN(readability-identifier-naming)
#define __device__
#define threadIdx simulated::this_thread.index
#define blockIdx simulated::this_thread.block_index
#define blockDim simulated::this_thread.block_size
#define gridDim simulated::this_thread.grid_size
#define warpSize simulated::TheMachine().wave_size
#define hipvet_shared_memory simulated::this_thread.shared_memory
#define HIPVET_KERNEL inline
#define HIPVET_VARIABLE
#define HIPVET_WAVE_SIZE 64
#define HIPVET_PAUSE() std::this_thread::sleep_for(std::chrono::microseconds(10))
#define HIPVET_AWAIT_COPIES(group) (group).sync()

namespace hipvet::kernels {

namespace cooperative_groups = simulated::cooperative_groups;

template <typename T>
void atomicAdd(T* total, T amount) {
  *total += amount;
}

template <typename T>
void atomicMin(T* least, T value) {
  *least = std::min(*least, value);
}

}  // namespace hipvet::kernels
// NOLINTEND(readability-identifier-naming)

#include "kernels/all.cu"

namespace hipvet::simulated {
namespace {

template <auto kKernel, typename... Parameters>
std::function<void()> Bind(void** arguments) {
  static_assert(std::is_same_v<decltype(kKernel), void (*)(Parameters...)>,
                "kernels.h does not match this kernel's definition");
  const auto next = [&] { return *arguments++; };  // Braces evaluate from left to right.
  const std::tuple<Parameters...> values{*static_cast<Parameters*>(next())...};
  return [values] { std::apply(kKernel, values); };
}

}  // namespace

const CompiledKernel* FindKernel(std::string_view name) {
  using namespace kernels;  // NOLINT(google-build-using-namespace): for the list's type names.
#define HIPVET_COMPILED(name, program, ...) {#name, Program::program, Bind<name, __VA_ARGS__>},
  static constexpr CompiledKernel kKernels[] = {HIPVET_KERNELS(HIPVET_COMPILED)};
#undef HIPVET_COMPILED
  const auto* found = std::ranges::find(kKernels, name, &CompiledKernel::name);
  return found != std::end(kKernels) ? found : nullptr;
}

void SwapVariable(Variable& variable) { std::ranges::swap_ranges(variable, hipvet_variable); }

}  // namespace hipvet::simulated
