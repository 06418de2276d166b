#ifndef HIPVET_SERVER_HARNESS_HOST_MEMORY_H_
#define HIPVET_SERVER_HARNESS_HOST_MEMORY_H_

#include <cstdint>
#include <filesystem>

namespace hipvet {

// What this process can still take without swapping or meeting a cgroup's limit, in version 1 or
// 2. `root` is where /proc and /sys are.
uint64_t AvailableHostBytes(const std::filesystem::path& root = "/");

// The number after `key` in a file of "key value" lines, or else 0.
uint64_t NumberAfter(const std::filesystem::path& file, std::string_view key);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_HOST_MEMORY_H_
