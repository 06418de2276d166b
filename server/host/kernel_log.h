#ifndef HIPVET_SERVER_HOST_KERNEL_LOG_H_
#define HIPVET_SERVER_HOST_KERNEL_LOG_H_

#include <deque>
#include <string>

#include "common/files/descriptor.h"
#include "server/host/sysfs.h"

namespace hipvet::host {

// What the GPU drivers log from now on.
class KernelLog {
 public:
  // `file` is /dev/kmsg. Most hosts let only CAP_SYSLOG read it; the log then stays empty.
  explicit KernelLog(const Path& file);

  // A bounded number of lines: the first, which name a fault's cause, and the latest.
  const std::deque<std::string>& Read();

 private:
  const Descriptor file_;
  std::deque<std::string> lines_;
};

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_KERNEL_LOG_H_
