#include "server/scenarios/registered_program.h"

#include "absl/base/no_destructor.h"

namespace hipvet {
namespace {

absl::StatusOr<RegisteredProgram> RegisterCore(Trial& t) {
  // The runtime keeps these addresses.
  static FatBinaryWrapper wrapper;
  static char mix_words = 0;
  static char mix_variable = 0;
  static uint32_t variable[kernels::kVariableWords];

  if (__hipRegisterFatBinary == nullptr || __hipRegisterFunction == nullptr ||
      __hipRegisterVar == nullptr) {
    return CannotJudge("this runtime lacks the registration calls that hipvet knows");
  }
  ASSIGN_OR_RETURN(wrapper.image, t.On(t.gpu()).Image(kernels::Program::kCore));
  void** binary = __hipRegisterFatBinary(&wrapper);
  if (binary == nullptr) return CannotJudge("__hipRegisterFatBinary refused the code object");
  for (const auto& [key, name] : {std::pair(&mix_words, kernels::kMixWords.name),
                                  std::pair(&mix_variable, kernels::kMixVariable.name)}) {
    __hipRegisterFunction(binary, key, const_cast<char*>(name), name, -1, nullptr, nullptr, nullptr,
                          nullptr, nullptr);
  }
  char* name = const_cast<char*>(kernels::kVariableName);
  __hipRegisterVar(binary, variable, name, name, 0, sizeof variable, 0, 0);

  // The runtime reads the code object only now.
  uint32_t salt = 0;
  void* arguments[] = {&salt};
  if (const hipError_t error = hipLaunchKernel(&mix_variable, {}, {}, arguments, 0, t.stream())) {
    return CannotJudge(
        absl::StrCat("the registered code object was refused with ", ErrorText(error)));
  }
  HIP_TRY(hipStreamSynchronize(t.stream()));
  return RegisteredProgram{&mix_words, &mix_variable, variable};
}

}  // namespace

absl::StatusOr<RegisteredProgram> Registered(Trial& t) {
  RETURN_IF_ERROR(t.Require(Capability::kRegistration));
  static const absl::NoDestructor program(RegisterCore(t));
  return *program;
}

}  // namespace hipvet
