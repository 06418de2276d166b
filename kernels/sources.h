// The text of the kernels, for hipRTC.
#ifndef HIPVET_KERNELS_SOURCES_H_
#define HIPVET_KERNELS_SOURCES_H_

#include <span>
#include <string_view>

#include "kernels/kernels.h"

namespace hipvet::kernels {

struct Source {
  const char* name;
  std::string_view text;  // Followed by a NUL.
  // A header of the host's ROCm that it needs, if any, and what to say where that is missing.
  const char* rocm_header = nullptr;
  const char* absence = nullptr;
};

const Source& SourceOf(Program program);

// What every program includes.
std::span<const Source> SharedHeaders();

}  // namespace hipvet::kernels

#endif  // HIPVET_KERNELS_SOURCES_H_
