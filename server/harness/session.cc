#include "server/harness/session.h"

namespace hipvet {

Session::Session(v1::WorkerCommand::Start start, LoadedRuntime runtime, void (*on_fault)())
    : start_(std::move(start)),
      runtime_(std::move(runtime)),
      on_fault_(on_fault),
      images_(runtime_.library, start_.cache_directory(), runtime_.release) {}

absl::Status Session::Open(int ordinal) {
  if (IsOpen(ordinal)) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::unique_ptr<Gpu> opened, Gpu::Open(ordinal, images_));
  ASSIGN_OR_RETURN(const Inspector its_inspector, Inspector::For(*opened));
  gpus_.emplace(ordinal, OpenGpu{std::move(opened), its_inspector});
  return absl::OkStatus();
}

Arena& Session::arena(Memory memory, int ordinal) {
  return arenas_.try_emplace({memory, OnHost(memory) ? 0 : ordinal}, memory).first->second;
}

absl::Status Session::ResetArenas() {
  for (auto& [key, each] : arenas_) RETURN_IF_ERROR(each.Reset());
  return absl::OkStatus();
}

}  // namespace hipvet
