#ifndef HIPVET_SERVER_HOST_OOM_WATCH_H_
#define HIPVET_SERVER_HOST_OOM_WATCH_H_

#include <string>
#include <string_view>

namespace hipvet::host {

// Tells whether the kernel killed a process for want of memory, which says nothing about a GPU.
// Make it before the process starts.
class OomWatch {
 public:
  static constexpr std::string_view kDescription =
      "was killed because the host or its cgroup ran out of memory";

  OomWatch();

  // Whether that is why the process died of `signal`.
  bool Explains(int signal) const;

 private:
  std::string kills_before_;
};

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_OOM_WATCH_H_
