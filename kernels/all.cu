// Every program at once, for nvcc and the simulator. hipRTC compiles each by itself.
#include "kernels/async_copy.cu"
#include "kernels/core.cu"
#include "kernels/groups.cu"
#include "kernels/nested_tiles.cu"
#include "kernels/reduce.cu"
#include "kernels/scan.cu"
#include "kernels/votes.cu"
