// Copies to and from a device variable.
#include "server/harness/scenario.h"
#include "server/scenarios/registered_program.h"

namespace hipvet {
namespace {

constexpr size_t kBytes = kernels::kVariableWords * sizeof(uint32_t);

// What goes into the variable, and what must come out once a kernel has mixed it.
struct Passage {
  Buffer sent, back, model;
  uint32_t salt;
};

absl::StatusOr<Passage> NewPassage(Trial& t) {
  Passage passage = {.salt = t.Random()};
  ASSIGN_OR_RETURN(passage.sent, t.Filled(Memory::kPinned, kBytes, t.NewPattern()));
  ASSIGN_OR_RETURN(passage.back, t.Filled(Memory::kPinned, kBytes, t.NewPattern()));
  ASSIGN_OR_RETURN(passage.model, t.Unfilled(Memory::kPageable, kBytes));
  MixOnHost(passage.model.As<uint32_t>(), passage.sent.As<uint32_t>(), kernels::kVariableWords,
            passage.salt);
  return passage;
}

SCENARIO("memcpy/module_variable",
         "hipModuleGetGlobal gives the size of a device variable, and the address at which kernels "
         "use it.",
         .source = "hip_runtime_api.h: hipModuleGetGlobal") {
  ASSIGN_OR_RETURN(hipModule_t module, t.On(t.gpu()).Module(kernels::Program::kCore));
  ASSIGN_OR_RETURN(const Passage passage, NewPassage(t));
  hipDeviceptr_t variable = nullptr;
  size_t bytes = 0;
  HIP_TRY(hipModuleGetGlobal(&variable, &bytes, module, kernels::kVariableName));
  VERIFY_EQ(bytes, kBytes, "the variable's size");
  HIP_TRY(hipMemcpyHtoD(variable, passage.sent.data, kBytes));
  RETURN_IF_ERROR(
      t.Launch(kernels::kMixVariable, ThreadsFor(kernels::kVariableWords), nullptr, passage.salt));
  HIP_TRY(hipMemcpyDtoH(passage.back.data, variable, kBytes));
  return t.ExpectMatches(passage.back, passage.model);
}

const Parameter<bool> kBlocking("call", {{"blocking", true}, {"async", false}});

SCENARIO(
    "memcpy/symbol",
    "Copies to and from a symbol reach the variable that kernels use, at the offset given.",
    .source = "hip_runtime_api.h: hipMemcpyToSymbol, hipMemcpyFromSymbol and their Async forms",
    .over = {kBlocking}) {
  ASSIGN_OR_RETURN(const RegisteredProgram program, Registered(t));
  ASSIGN_OR_RETURN(Passage passage, NewPassage(t));
  hipStream_t stream = t[kBlocking] ? nullptr : t.stream();
  using Range = std::pair<size_t, size_t>;
  for (const auto& [offset, bytes] : {Range(0, 101), Range(101, kBytes - 101)}) {
    const uint8_t* from = passage.sent.data + offset;
    if (t[kBlocking]) {
      HIP_TRY(hipMemcpyToSymbol(program.variable, from, bytes, offset, hipMemcpyHostToDevice));
    } else {
      HIP_TRY(hipMemcpyToSymbolAsync(program.variable, from, bytes, offset, hipMemcpyHostToDevice,
                                     stream));
    }
  }
  void* arguments[] = {&passage.salt};
  HIP_TRY(
      hipLaunchKernel(program.mix_variable, {1}, {kernels::kVariableWords}, arguments, 0, stream));
  for (const auto& [offset, bytes] : {Range(0, 47), Range(47, kBytes - 47)}) {
    uint8_t* to = passage.back.data + offset;
    if (t[kBlocking]) {
      HIP_TRY(hipMemcpyFromSymbol(to, program.variable, bytes, offset, hipMemcpyDeviceToHost));
    } else {
      HIP_TRY(hipMemcpyFromSymbolAsync(to, program.variable, bytes, offset, hipMemcpyDeviceToHost,
                                       stream));
    }
  }
  if (!t[kBlocking]) HIP_TRY(hipStreamSynchronize(stream));
  return t.ExpectMatches(passage.back, passage.model);
}

}  // namespace
}  // namespace hipvet
