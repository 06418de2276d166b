#include "server/hip/simulated/grid.h"

#include <bit>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "absl/base/no_destructor.h"
#include "boost/context/fiber.hpp"
#include "server/hip/simulated/machine.h"

namespace hipvet::simulated {
namespace {

namespace context = boost::context;

constexpr size_t kStackBytes = 64 << 10;

struct Barrier {
  uint32_t arrived = 0;
  uint32_t generation = 0;
};

// Two sets of values, since one lane may come back before another has read.
struct Meeting {
  Barrier barrier;
  LaneValues values[2];
};

struct Wave {
  uint64_t active_lanes = 0;
  std::map<uint64_t, Meeting> meetings;
};

struct Block {
  std::vector<uint8_t> shared_memory;
  Barrier barrier;
  std::map<uint32_t, Wave> waves;
};

struct Fibre {
  DeviceThread thread;
  Block* block;
  Wave* wave;
  context::fiber suspended;  // Empty once it has ended.
  context::fiber scheduler;
};

// Keeps stacks for the next launch, which saves mapping thousands.
struct StackPool {
  static std::vector<context::stack_context>& Spare() {
    static absl::NoDestructor<std::vector<context::stack_context>> spare;
    return *spare;
  }
  static context::stack_context allocate() {
    // A stack is known by its end, which a leak checker does not count as a pointer to it.
    static absl::NoDestructor<std::vector<std::unique_ptr<char[]>>> owned;
    if (Spare().empty()) {
      owned->push_back(std::make_unique_for_overwrite<char[]>(kStackBytes));
      return {.size = kStackBytes, .sp = owned->back().get() + kStackBytes};
    }
    const context::stack_context stack = Spare().back();
    Spare().pop_back();
    return stack;
  }
  static void deallocate(context::stack_context& stack) { Spare().push_back(stack); }
};

Fibre* running = nullptr;
Barrier grid_barrier;
uint64_t progress = 0;

template <typename Visit>
void ForEachIndex(const dim3& size, Visit visit) {
  for (uint32_t z = 0; z < size.z; ++z) {
    for (uint32_t y = 0; y < size.y; ++y) {
      for (uint32_t x = 0; x < size.x; ++x) visit(dim3{x, y, z});
    }
  }
}

void Yield() {
  Fibre& self = *running;
  self.scheduler = std::move(self.scheduler).resume();
}

void Arrive(Barrier& barrier, uint32_t parties) {
  ++progress;
  const uint32_t generation = barrier.generation;
  if (++barrier.arrived == parties) barrier = {0, generation + 1};
  // The last to arrive waits its turn too, so that threads always resume in the same order.
  do {
    Yield();
  } while (barrier.generation == generation);
}

void AddBlock(const Shape& shape, absl::FunctionRef<void()> kernel, Block& block,
              std::deque<Fibre>& fibres) {
  block.shared_memory.resize(shape.shared_bytes);
  DeviceThread thread = this_thread;
  thread.shared_memory = block.shared_memory.data();
  thread.rank = 0;
  ForEachIndex(shape.block, [&](const dim3& index) {
    thread.index = index;
    Fibre& fibre =
        fibres.emplace_back(thread, &block, &block.waves[thread.rank / TheMachine().wave_size]);
    fibre.suspended = {std::allocator_arg, StackPool(), [&fibre, kernel](context::fiber&& caller) {
                         fibre.scheduler = std::move(caller);
                         kernel();
                         ++progress;
                         return std::move(fibre.scheduler);
                       }};
    ++thread.rank;
  });
}

void RunFibres(std::deque<Fibre>& fibres) {
  grid_barrier = {};
  for (bool live = true; live && !TheMachine().lost;) {
    const uint64_t before = progress;
    live = false;
    for (Fibre& fibre : fibres) {
      if (!fibre.suspended) continue;
      running = &fibre;
      this_thread = fibre.thread;
      fibre.suspended = std::move(fibre.suspended).resume();
      live = live || fibre.suspended;
    }
    if (live && progress == before) TheMachine().lost = true;
  }
  // A fibre that is stuck is dropped, not unwound through the kernel.
  if (TheMachine().lost) std::ignore = new std::deque<Fibre>(std::move(fibres));
  fibres.clear();
}

}  // namespace

void RunGrid(const Shape& shape, Together together, absl::FunctionRef<void()> kernel) {
  this_thread = {.block_size = shape.block, .grid_size = shape.grid, .together = together};
  std::deque<Block> blocks;
  std::deque<Fibre> fibres;
  ForEachIndex(shape.grid, [&](const dim3& block_index) {
    this_thread.block_index = block_index;
    if (together == Together::kThreads) {
      return ForEachIndex(shape.block, [&](const dim3& index) {
        this_thread.index = index;
        kernel();
      });
    }
    AddBlock(shape, kernel, blocks.emplace_back(), fibres);
    if (together == Together::kBlock) RunFibres(fibres);
  });
  RunFibres(fibres);
}

void SyncBlock() { Arrive(running->block->barrier, Count(this_thread.block_size)); }

void SyncGrid() {
  Arrive(grid_barrier, Count(this_thread.block_size) * Count(this_thread.grid_size));
}

const LaneValues& Gather(uint64_t lanes, uint64_t value) {
  Meeting& meeting = running->wave->meetings[lanes];
  LaneValues& values = meeting.values[meeting.barrier.generation % 2];
  values[this_thread.rank % TheMachine().wave_size] = value;
  Arrive(meeting.barrier, std::popcount(lanes));
  return values;
}

uint64_t ActiveLanes() {
  Wave& wave = *running->wave;
  wave.active_lanes |= uint64_t{1} << this_thread.rank % TheMachine().wave_size;
  ++progress;
  Yield();  // By its next turn, every other lane has come this far or gone elsewhere.
  return wave.active_lanes;
}

}  // namespace hipvet::simulated
