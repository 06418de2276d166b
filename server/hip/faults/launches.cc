// Faults in launching kernels.
#include <map>
#include <optional>

#include "absl/base/no_destructor.h"
#include "server/hip/faults/intercept.h"

namespace hipvet::faults {
namespace {

FAULT("launch_dropped", "One launch in a hundred is dropped.") {
  static Every hundredth(100);
  InterceptLaunches(api,
                    [](Launch launch) { return Fires(hundredth()) ? hipSuccess : launch.Run(); });
}

FAULT("launch_fourth_dropped", "A process's fourth launch is dropped.") {
  static std::atomic<int> launches = 0;
  InterceptLaunches(
      api, [](Launch launch) { return Fires(++launches == 4) ? hipSuccess : launch.Run(); });
}

FAULT("launch_half_the_threads", "Blocks of 256 threads run only 128.") {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(launch.block.x == 256)) launch.block.x = 128;
    return launch.Run();
  });
}

FAULT("launch_single_thread_dropped",
      "One in fifty launches of a single thread on a blocking stream is dropped.") {
  static Every fiftieth(50);
  InterceptLaunches(api, [](Launch launch) {
    return Fires(launch.threads() == 1 && !IsNonBlocking(launch.stream) && fiftieth())
               ? hipSuccess
               : launch.Run();
  });
}

FAULT("launch_twice", "A launch on a high-priority stream runs twice.",
      .hidden_by = kNoPriorities) {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(IsHighPriority(launch.stream))) launch.Run();
    return launch.Run();
  });
}

FAULT("launch_grid_16_bits", "A grid's width is kept in 16 bits.") {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(launch.grid.x > 0xffff)) launch.grid.x &= 0xffff;
    return launch.Run();
  });
}

FAULT("launch_last_blocks_lost",
      "A launch of 256 blocks or more, of 256 threads, loses its last two.") {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(launch.grid.x >= 256 && launch.threads() == 256)) launch.grid.x -= 2;
    return launch.Run();
  });
}

FAULT("launch_block_axes_swapped", "The y and z sizes of a block with shared memory are swapped.") {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(launch.shared_bytes > 0 && launch.block.y != launch.block.z))
      std::swap(launch.block.y, launch.block.z);
    return launch.Run();
  });
}

FAULT("launch_oversize_clamped", "A block of too many threads is cut down rather than refused.") {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(launch.block.x > 1024)) launch.block.x = 1024;
    return launch.Run();
  });
}

FAULT("launch_stale_arguments",
      "A launch of one thread that follows one of the same kernel on its stream keeps the earlier "
      "first argument's low byte.") {
  thread_local Launch previous = {};
  thread_local char previous_byte = 0;
  InterceptLaunches(api, [](Launch launch) {
    char& byte = *static_cast<char*>(launch.arguments[0]);
    const bool repeated = launch.threads() == 1 && launch.function == previous.function &&
                          launch.stream == previous.stream;
    if (Fires(repeated && byte != previous_byte)) byte = previous_byte;
    previous = launch;
    previous_byte = byte;
    return launch.Run();
  });
}

FAULT("peer_access_drops_launches",
      "With peer access on, launches on blocking streams are dropped.", .gpus = 2,
      .hidden_by = kNoPeerAccess) {
  WatchPeerAccess(api);
  InterceptLaunches(api, [](Launch launch) {
    return Fires(PeerAccessOn() && !IsNonBlocking(launch.stream)) ? hipSuccess : launch.Run();
  });
}

FAULT("wrong_kernel",
      "Looking up a kernel gives an earlier one whose name is as long and starts with the same six "
      "letters.") {
  static absl::NoDestructor<
      std::map<std::pair<size_t, std::string>, std::pair<std::string, hipModule_t>>>
      seen;
  api.hipModuleGetFunction = [](hipFunction_t* function, hipModule_t module, const char* name) {
    const std::string wanted = name;
    const auto& [first, its_module] =
        seen->try_emplace({wanted.size(), wanted.substr(0, 6)}, wanted, module).first->second;
    return Fires(first != wanted) ? real.hipModuleGetFunction(function, its_module, first.c_str())
                                  : real.hipModuleGetFunction(function, module, name);
  };
}

FAULT("registered_launch_flat", "hipLaunchKernel ignores a grid's height.",
      .hidden_by = Without(Capability::kRegistration)) {
  api.hipLaunchKernel = [](const void* key, dim3 grid, auto... rest) {
    if (Fires(grid.y > 1)) grid.y = 1;
    return real.hipLaunchKernel(key, grid, rest...);
  };
}

FAULT("cooperative_block_lost", "A cooperative grid is one block narrower than asked.",
      .hidden_by = kNoCooperativeLaunch) {
  api.hipModuleLaunchCooperativeKernel = [](hipFunction_t function, unsigned width, auto... rest) {
    return real.hipModuleLaunchCooperativeKernel(function, width - Fires(width > 1), rest...);
  };
}

FAULT("cooperative_too_large_accepted",
      "A cooperative grid that is too large is reported as launched.",
      .hidden_by = kNoCooperativeLaunch) {
  api.hipModuleLaunchCooperativeKernel = [](auto... arguments) {
    const hipError_t error = real.hipModuleLaunchCooperativeKernel(arguments...);
    return Fires(error == hipErrorCooperativeLaunchTooLarge) ? hipSuccess : error;
  };
}

// A cooperative kernel is dispatched in the stream that it is given.
FAULT("cooperative_launch_on_null_stream",
      "A cooperative launch goes to the null stream rather than a non-blocking one.",
      .hidden_by = kNoCooperativeLaunch) {
  api.hipModuleLaunchCooperativeKernel = [](hipFunction_t function, unsigned grid_x,
                                            unsigned grid_y, unsigned grid_z, unsigned block_x,
                                            unsigned block_y, unsigned block_z,
                                            unsigned shared_bytes, hipStream_t stream,
                                            void** arguments) {
    if (Fires(IsNonBlocking(stream))) stream = nullptr;
    return real.hipModuleLaunchCooperativeKernel(function, grid_x, grid_y, grid_z, block_x, block_y,
                                                 block_z, shared_bytes, stream, arguments);
  };
}

// A launch runs as many blocks along each axis as it is asked to.
FAULT("launch_depth_needs_height", "A grid of height 1 is taken to have depth 1 too.") {
  InterceptLaunches(api, [](Launch launch) {
    if (Fires(launch.grid.y == 1 && launch.grid.z > 1)) launch.grid.z = 1;
    return launch.Run();
  });
}

// A launch runs gridDimX * gridDimY * gridDimZ blocks.
FAULT("relaunch_keeps_shallower_grid",
      "A launch that differs from the thread's last only by a deeper grid keeps the old depth.") {
  InterceptLaunches(api, [](Launch launch) {
    thread_local std::optional<Launch> last;
    const std::optional<Launch> old = std::exchange(last, launch);
    if (Fires(old && old->function == launch.function && old->block.x == launch.block.x &&
              old->block.y == launch.block.y && old->block.z == launch.block.z &&
              old->grid.x == launch.grid.x && old->grid.y == launch.grid.y && old->grid.z > 0 &&
              old->grid.z < launch.grid.z)) {
      launch.grid.z = old->grid.z;
    }
    return launch.Run();
  });
}

// A cooperative kernel is launched on its stream, so it follows the stream's earlier work.
FAULT("cooperative_queue_misses_earlier_work",
      "A cooperative launch holds back its stream's later work, but does not wait for the earlier.",
      .hidden_by = kNoCooperativeLaunch) {
  api.hipModuleLaunchCooperativeKernel =
      [](hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
         unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
         hipStream_t stream, void** arguments) {
        const bool moved = Fires(IsLiveHere(stream));
        hipStream_t queue = moved ? SideStream() : stream;
        const hipError_t error =
            real.hipModuleLaunchCooperativeKernel(function, grid_x, grid_y, grid_z, block_x,
                                                  block_y, block_z, shared_bytes, queue, arguments);
        hipEvent_t done = nullptr;
        if (error == hipSuccess && moved &&
            real.hipEventCreateWithFlags(&done, hipEventDisableTiming) == hipSuccess) {
          real.hipEventRecord(done, queue);
          real.hipStreamWaitEvent(stream, done, 0);
          real.hipEventDestroy(done);
        }
        return error;
      };
}

}  // namespace
}  // namespace hipvet::faults
