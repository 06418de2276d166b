// Reading /sys, /proc and /dev, where a missing or unreadable file means unknown.

#ifndef HIPVET_SERVER_HOST_SYSFS_H_
#define HIPVET_SERVER_HOST_SYSFS_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hipvet/v1/probe.pb.h"

namespace hipvet::host {

using Path = std::filesystem::path;

// Trimmed, and with `?` for each byte that is not printable ASCII or white space.
std::string Printable(std::string_view text);

// The file, made printable. Empty if it cannot be read.
std::string ReadText(const Path& file);

// Decimal, or hexadecimal after `0x`.
std::optional<uint64_t> ParseNumber(std::string_view text);
std::optional<uint64_t> ReadNumber(const Path& file);

// The rest of the first line of `text` that starts with `key`, trimmed.
std::string_view Field(std::string_view text, std::string_view key);

// The names in a folder, sorted.
std::vector<std::string> List(const Path& folder);

bool Exists(const Path& path);

// The last part of a symbolic link's target.
std::string LinkName(const Path& link);

// Whether this process could open `path`, such as "/dev/kfd", under `root`. It is not opened.
v1::DeviceFile CheckDeviceFile(const Path& root, const Path& path);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_SYSFS_H_
