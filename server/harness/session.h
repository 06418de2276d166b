#ifndef HIPVET_SERVER_HARNESS_SESSION_H_
#define HIPVET_SERVER_HARNESS_SESSION_H_

#include <map>
#include <memory>

#include "hipvet/v1/worker.pb.h"
#include "server/harness/inspector.h"
#include "server/harness/kernel_images.h"
#include "server/hip/loader.h"

namespace hipvet {

// What a worker keeps from one case to the next.
class Session {
 public:
  // `on_fault` is told when a fault fires in a child process.
  Session(v1::WorkerCommand::Start start, LoadedRuntime runtime, void (*on_fault)());

  const v1::WorkerCommand::Start& start() const { return start_; }
  const v1::Runtime& runtime() const { return runtime_.description; }
  const Release& release() const { return runtime_.release; }
  void NoteFault() const { on_fault_(); }

  // Does nothing the second time.
  absl::Status Open(int ordinal);
  bool IsOpen(int ordinal) const { return gpus_.contains(ordinal); }

  // Of a GPU that is open.
  Gpu& gpu(int ordinal) const { return *gpus_.at(ordinal).gpu; }
  Inspector& inspector(int ordinal) { return gpus_.at(ordinal).inspector; }
  Arena& arena(Memory memory, int ordinal);

  absl::Status ResetArenas();

 private:
  struct OpenGpu {
    std::unique_ptr<Gpu> gpu;
    Inspector inspector;
  };

  const v1::WorkerCommand::Start start_;
  const LoadedRuntime runtime_;
  void (*const on_fault_)();
  KernelImages images_;
  std::map<int, OpenGpu> gpus_;
  // By kind, and by GPU for memory that belongs to one.
  std::map<std::pair<Memory, int>, Arena> arenas_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_SESSION_H_
