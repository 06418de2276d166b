#include "server/scenarios/peer_access.h"

#include "absl/base/no_destructor.h"

namespace hipvet {

const Parameter<Pairs>& AccessOffAndOn() {
  static const absl::NoDestructor parameter(
      Parameter<Pairs>("access", {{"off", Pairs::kAll}, {"on", Pairs::kWithAccessOn}}));
  return *parameter;
}

absl::Status ForEachPair(Trial& t, Pairs pairs, absl::FunctionRef<absl::Status(int, int)> body) {
  bool any = false;
  for (const int first : t.gpus()) {
    for (const int second : t.gpus()) {
      if (first == second) continue;
      At("gpus=", first, ",", second);
      int can_access = 0;
      HIP_TRY(hipDeviceCanAccessPeer(&can_access, first, second));
      if (pairs != Pairs::kAll && can_access == 0) continue;
      any = true;
      HIP_TRY(hipSetDevice(first));
      if (pairs == Pairs::kWithAccessOn) HIP_TRY(hipDeviceEnablePeerAccess(second, 0));
      absl::Status status = body(first, second);
      status.Update(t.Recycle());
      // Even after a failure, since later cases expect it off.
      hipError_t restored = hipSetDevice(first);
      if (pairs == Pairs::kWithAccessOn) restored = hipDeviceDisablePeerAccess(second);
      RETURN_IF_ERROR(status);
      if (restored != hipSuccess) return CallFailed("hipDeviceDisablePeerAccess(second)", restored);
    }
  }
  return any ? absl::OkStatus() : Unsupported(kNoPeerAccess);
}

}  // namespace hipvet
