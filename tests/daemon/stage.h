#ifndef HIPVET_TESTS_DAEMON_STAGE_H_
#define HIPVET_TESTS_DAEMON_STAGE_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hipvet/v1/job.pb.h"
#include "tests/support/daemon.h"
#include "tests/support/temp_dir.h"

namespace hipvet::test {

inline constexpr std::string_view kGpu0 = "0000:a0:00.0";
inline constexpr std::string_view kGpu1 = "0000:a1:00.0";

// An installation of the real hipvetd, with puppets for its worker and its probe.
class Stage {
 public:
  Stage();

  // Two GPUs, unless `flags` say otherwise.
  DaemonOptions Options(std::vector<std::string> flags = {}) const;

  // Lines of `MOMENT ACTION [GPUS]`. The first that fits is done; with none, all goes well.
  //
  // A worker's moments are `load`, a case's name, `cases` for any but worker/start, and `exit`.
  // The probe's are `facts`, `watch` and `finish`. The actions:
  //
  //   hang       until the script changes       fork       start a child that never ends, and hang
  //   crash      die by a signal                flood      write 64 MiB, and crash
  //   quit       exit with 0                    garbageN   send random bytes, seeded by N
  //   fail       fail the case, exit with 3,    stray      end another case than the one begun
  //              or count a new GPU error       spent      fail, and exit
  //   verbose    fail, with 100 kB of evidence  slow       take a millisecond
  //   unsupported                               lose_gpu   list all GPUs but the first
  //   partition  list all GPUs as partitions of the first
  void Script(std::string_view lines) const { folder_.Write("script", lines); }
  // Lines of `ORDINAL PID NAME`. The name `?` says that the GPU's users cannot be listed.
  void SetUsers(std::string_view lines) const { folder_.Write("users", lines); }

  struct Step {
    pid_t pid;
    std::string text;
  };
  // What the puppets have done that begins with `prefix`: `load`, `batch gpus=0 ...`, `hanging 0`
  // or `child`.
  std::vector<Step> Trace(std::string_view prefix) const;
  // The process that took the `count`th such step, once it has.
  pid_t Await(std::string_view prefix, size_t count = 1) const;

  const TempDir& folder() const { return folder_; }

 private:
  TempDir folder_;
};

// Holds a process at its exit, as its tracer, so that it outlives SIGKILL like one inside a wedged
// driver. It ends with this object.
class Wedge {
 public:
  explicit Wedge(pid_t pid);
  Wedge(const Wedge&) = delete;
  Wedge& operator=(const Wedge&) = delete;
  ~Wedge();

 private:
  pid_t pid_;
};

// A job of these selectors that may conform on a simulator.
v1::JobSpec Spec(const std::vector<std::string>& selectors,
                 const std::vector<std::string>& devices = {});

// The environment that preloads this library, under AddressSanitizer too.
std::vector<std::string> Preloading(std::string_view library);

// Whether the process has ended.
bool IsGone(pid_t pid);
// A number from /proc/PID/status, such as VmRSS in kB.
int64_t ProcessStatus(pid_t pid, std::string_view field);

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_DAEMON_STAGE_H_
