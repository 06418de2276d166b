#ifndef HIPVET_CLIENT_INVENTORY_HOST_H_
#define HIPVET_CLIENT_INVENTORY_HOST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace hipvet {

inline constexpr uint16_t kDefaultPort = 7461;

// One daemon to talk to.
struct InventoryHost {
  // Reads `name`, `name:port`, an IPv6 address, `[IPv6]:port` or `unix:PATH`.
  static absl::StatusOr<InventoryHost> Parse(std::string_view text);
  // The same, or `NAME=` and any of those.
  static absl::StatusOr<InventoryHost> ParseNamed(std::string_view text);

  // What `--hosts` takes to reach it: `gpu01`, `10.0.0.1:7000`, `[::1]:7000`, `unix:PATH`.
  std::string Address() const;
  // The same with the port always written, as gRPC takes it.
  std::string Target() const;

  bool is_unix_socket() const { return port == 0; }

  // As the inventory names it, with the port if one was written. Unique in an inventory.
  std::string name;
  // A DNS name or an IP address, without brackets or port; or `unix:PATH`.
  std::string host;
  uint16_t port = kDefaultPort;
};

bool IsIpv4Address(std::string_view text);
bool IsIpv6Address(std::string_view text);

absl::StatusOr<uint16_t> ParsePort(std::string_view text);

// Splits off a port, if one is written, and the brackets of an IPv6 address. Ranges stay as they
// are.
std::pair<std::string_view, std::optional<std::string_view>> SplitPort(std::string_view text);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_INVENTORY_HOST_H_
