#include "server/hip/faults/fault.h"

#include <unistd.h>

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"

namespace hipvet::faults {
namespace {

void (*report_firing)() = nullptr;

std::vector<Fault>& Faults() {
  static absl::NoDestructor<std::vector<Fault>> faults;
  return *faults;
}

}  // namespace

bool Register(const Fault& fault) {
  Faults().insert(std::ranges::upper_bound(Faults(), fault.name, {}, &Fault::name), fault);
  return true;
}

const std::vector<Fault>& AllFaults() { return Faults(); }

absl::Status Inject(std::string_view name, void (*on_fire)()) {
  const auto fault = std::ranges::find(Faults(), name, &Fault::name);
  if (fault == Faults().end())
    return absl::NotFoundError(absl::StrCat("there is no fault named ", name));
  if (fault->traits.simulator_only && hipvetSimulateDefect == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("the fault ", name, " needs --runtime simulated"));
  }
  report_firing = on_fire;
  real = hip_api;
  fault->install(hip_api);
  return absl::OkStatus();
}

bool Fires(bool condition) {
  if (condition) report_firing();
  return condition;
}

void HangForEver() {
  while (true) pause();
}

}  // namespace hipvet::faults
