#include "kernels/sources.h"

#include "kernels/async_copy_text.h"
#include "kernels/core_text.h"
#include "kernels/groups_text.h"
#include "kernels/nested_tiles_text.h"
#include "kernels/prelude_text.h"
#include "kernels/reduce_text.h"
#include "kernels/scan_text.h"
#include "kernels/shared_text.h"
#include "kernels/votes_text.h"

namespace hipvet::kernels {

const Source& SourceOf(Program program) {
  // In the order of Program.
  static const Source sources[] = {
      {"core.cu", embedded::core_text},
      {"groups.cu", embedded::groups_text},
      {"votes.cu", embedded::votes_text},
      {"nested_tiles.cu", embedded::nested_tiles_text},
      {"reduce.cu", embedded::reduce_text, "hip/cooperative_groups/hip_reduce.h",
       "cooperative_groups::reduce needs the headers of HIP 7.13"},
      {"scan.cu", embedded::scan_text, "hip/cooperative_groups/hip_scan.h",
       "cooperative_groups scans need the headers of HIP 7.15"},
      {"async_copy.cu", embedded::async_copy_text, "hip/cooperative_groups/memcpy_async.h",
       "cooperative_groups::memcpy_async needs the headers of HIP 7.13"},
  };
  return sources[static_cast<int>(program)];
}

std::span<const Source> SharedHeaders() {
  static const Source headers[] = {{"kernels/prelude.h", embedded::prelude_text},
                                   {"kernels/shared.h", embedded::shared_text}};
  return headers;
}

}  // namespace hipvet::kernels
