// Copies to and from a device variable.
#include "server/scenarios/memcpy/routes.h"
#include "server/scenarios/registered_program.h"

namespace hipvet {
namespace {

constexpr size_t kBytes = kernels::kVariableWords * sizeof(uint32_t);

// What goes into the variable, and what must come out once a kernel has mixed it.
struct Passage {
  Buffer sent, back, model;
  uint32_t salt;
};

absl::StatusOr<Passage> NewPassage(Trial& t, Memory memory = Memory::kPinned) {
  Passage passage = {.salt = t.Random()};
  ASSIGN_OR_RETURN(passage.sent, t.Filled(memory, kBytes, t.NewPattern()));
  ASSIGN_OR_RETURN(passage.back, t.Filled(memory, kBytes, t.NewPattern()));
  ASSIGN_OR_RETURN(passage.model, t.ModelOf(passage.sent));
  MixOnHost(passage.model.As<uint32_t>(), passage.model.As<uint32_t>(), kernels::kVariableWords,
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

SCENARIO("memcpy/two_modules", "Two modules from one image each have their own device variable.",
         .source = "hip_runtime_api.h: hipModuleLoadData, hipModuleGetGlobal",
         .suite = Suite::kStandard) {
  ASSIGN_OR_RETURN(const void* image, t.On(t.gpu()).Image(kernels::Program::kCore));
  hipModule_t modules[2] = {};
  ASSIGN_OR_RETURN(modules[0], t.On(t.gpu()).Module(kernels::Program::kCore));
  HIP_TRY(hipModuleLoadData(&modules[1], image));
  hipDeviceptr_t variables[2] = {};
  const Pattern data[2] = {t.NewPattern(), t.NewPattern()};
  for (const int i : {0, 1}) {
    size_t bytes = 0;
    HIP_TRY(hipModuleGetGlobal(&variables[i], &bytes, modules[i], kernels::kVariableName));
    ASSIGN_OR_RETURN(const Buffer sent, t.Filled(Memory::kPinned, kBytes, data[i]));
    HIP_TRY(hipMemcpyHtoD(variables[i], sent.data, kBytes));
  }
  for (const int i : {0, 1}) {
    At("module=", i);
    ASSIGN_OR_RETURN(const Buffer back, t.Poisoned(Memory::kPinned, kBytes, data[i]));
    HIP_TRY(hipMemcpyDtoH(back.data, variables[i], kBytes));
    RETURN_IF_ERROR(t.ExpectHolds(back, data[i]));
  }
  return absl::OkStatus();
}

const Parameter<bool> kBlocking("call", {{"blocking", true}, {"async", false}});
const Parameter<Memory> kOtherEnd = MemoryParameter("with", {Memory::kPinned, Memory::kDevice});

SCENARIO(
    "memcpy/symbol",
    "Copies to and from a symbol reach the variable that kernels use, at the offset given.",
    .source = "hip_runtime_api.h: hipMemcpyToSymbol, hipMemcpyFromSymbol and their Async forms",
    .over = {kBlocking, kOtherEnd}) {
  ASSIGN_OR_RETURN(const RegisteredProgram program, Registered(t));
  ASSIGN_OR_RETURN(Passage passage, NewPassage(t, t[kOtherEnd]));
  const hipMemcpyKind inward = Direction(t[kOtherEnd], Memory::kDevice);
  const hipMemcpyKind outward = Direction(Memory::kDevice, t[kOtherEnd]);
  hipStream_t stream = t[kBlocking] ? nullptr : t.stream();
  using Range = std::pair<size_t, size_t>;
  for (const auto& [offset, bytes] : {Range(0, 101), Range(101, kBytes - 101)}) {
    const uint8_t* from = passage.sent.data + offset;
    if (t[kBlocking]) {
      HIP_TRY(hipMemcpyToSymbol(program.variable, from, bytes, offset, inward));
    } else {
      HIP_TRY(hipMemcpyToSymbolAsync(program.variable, from, bytes, offset, inward, stream));
    }
  }
  void* arguments[] = {&passage.salt};
  HIP_TRY(
      hipLaunchKernel(program.mix_variable, {1}, {kernels::kVariableWords}, arguments, 0, stream));
  for (const auto& [offset, bytes] : {Range(0, 47), Range(47, kBytes - 47)}) {
    uint8_t* to = passage.back.data + offset;
    if (t[kBlocking]) {
      HIP_TRY(hipMemcpyFromSymbol(to, program.variable, bytes, offset, outward));
    } else {
      HIP_TRY(hipMemcpyFromSymbolAsync(to, program.variable, bytes, offset, outward, stream));
    }
  }
  // A blocking copy to the device may return early.
  if (!t[kBlocking] || !OnHost(t[kOtherEnd])) HIP_TRY(hipStreamSynchronize(stream));
  return t.ExpectMatches(passage.back, passage.model);
}

}  // namespace
}  // namespace hipvet
