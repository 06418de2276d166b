// hipvet's kernels, compiled for the CPU.
#ifndef HIPVET_SERVER_HIP_SIMULATED_KERNEL_TABLE_H_
#define HIPVET_SERVER_HIP_SIMULATED_KERNEL_TABLE_H_

#include <array>
#include <functional>
#include <string_view>

#include "kernels/kernels.h"

namespace hipvet::simulated {

struct CompiledKernel {
  std::string_view name;
  kernels::Program program;
  // Copies the arguments, as a launch must, and returns what each thread runs.
  std::function<void()> (*bind)(void** arguments);
};

// Null if there is none of that name.
const CompiledKernel* FindKernel(std::string_view name);

// What kernels see as their device variable. Each module swaps its own in.
using Variable = std::array<kernels::u32, kernels::kVariableWords>;
void SwapVariable(Variable& variable);

}  // namespace hipvet::simulated

#endif  // HIPVET_SERVER_HIP_SIMULATED_KERNEL_TABLE_H_
