// Runs the threads of a kernel: as plain loops, or as fibres where they wait for each other.
#ifndef HIPVET_SERVER_HIP_SIMULATED_GRID_H_
#define HIPVET_SERVER_HIP_SIMULATED_GRID_H_

#include <array>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "server/hip/abi.h"

namespace hipvet::simulated {

struct Shape {
  dim3 grid, block;
  size_t shared_bytes = 0;
};

inline size_t Count(const dim3& size) { return size_t{size.x} * size.y * size.z; }

enum class Together {
  kThreads,  // None waits for another.
  kBlock,
  kGrid,  // A cooperative launch.
};

// The device thread that is running. Kernels run one at a time, on the scheduler's thread.
struct DeviceThread {
  dim3 index, block_index, block_size, grid_size;
  uint8_t* shared_memory = nullptr;
  uint32_t rank = 0;  // In its block.
  Together together = Together::kThreads;
};
inline DeviceThread this_thread;

// If the threads come to wait for each other for ever, it stops and the device is lost.
void RunGrid(const Shape& shape, Together together, absl::FunctionRef<void()> kernel);

// The rest is for kernels. A set of lanes is a bit mask within the caller's wave.
void SyncBlock();
void SyncGrid();

// Waits for all of `lanes`, and returns each one's value by lane.
using LaneValues = std::array<uint64_t, 64>;
const LaneValues& Gather(uint64_t lanes, uint64_t value);

// The lanes that call this together. A kernel may call it once.
uint64_t ActiveLanes();

}  // namespace hipvet::simulated

#endif  // HIPVET_SERVER_HIP_SIMULATED_GRID_H_
