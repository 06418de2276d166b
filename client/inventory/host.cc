#include "client/inventory/host.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

constexpr size_t kMaxNameLength = 253;

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_'; }

// Names become folders and arguments, so `..` and `-x` are none.
bool IsName(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNameLength && text[0] != '-' && text[0] != '.' &&
         !absl::StrContains(text, "..") && std::ranges::all_of(text, IsNameCharacter);
}

// One spelling for each address, so that duplicates show. Empty if it is not one.
std::string CanonicalIpv6(std::string_view text) {
  const size_t percent = std::min(text.find('%'), text.size());
  const std::string_view zone = text.substr(percent);
  if (!zone.empty() && !IsName(zone.substr(1))) return "";
  in6_addr address;
  char canonical[INET6_ADDRSTRLEN];
  if (inet_pton(AF_INET6, std::string(text.substr(0, percent)).c_str(), &address) != 1) return "";
  return absl::StrCat(inet_ntop(AF_INET6, &address, canonical, sizeof canonical), zone);
}

}  // namespace

bool IsIpv4Address(std::string_view text) {
  in_addr address;
  return inet_pton(AF_INET, std::string(text).c_str(), &address) == 1;
}

bool IsIpv6Address(std::string_view text) { return !CanonicalIpv6(text).empty(); }

absl::StatusOr<uint16_t> ParsePort(std::string_view text) {
  uint32_t port = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) || !absl::SimpleAtoi(text, &port) ||
      port == 0 || port > UINT16_MAX) {
    return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " is not a port from 1 to 65535"));
  }
  return port;
}

std::pair<std::string_view, std::optional<std::string_view>> SplitPort(std::string_view text) {
  int depth = 0;
  int colons = 0;
  size_t colon = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    depth += static_cast<int>(text[i] == '[') - static_cast<int>(text[i] == ']');
    if (text[i] == ':' && depth == 0) ++colons, colon = i;
  }
  if (colons > 1) return {text, std::nullopt};
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']') &&
      (absl::StrContains(host, "::") || std::ranges::count(host, ':') >= 7)) {
    host = host.substr(1, host.size() - 2);
  }
  return {host, colons == 1 ? std::optional(text.substr(colon + 1)) : std::nullopt};
}

absl::StatusOr<InventoryHost> InventoryHost::Parse(std::string_view text) {
  InventoryHost parsed{.name = std::string(text)};
  if (text.starts_with("unix:/") && std::ranges::all_of(text, absl::ascii_isgraph)) {
    parsed.host = text;
    parsed.port = 0;
    return parsed;
  }
  const auto [host, port] = SplitPort(text);
  parsed.host = IsName(host) ? std::string(host) : CanonicalIpv6(host);
  if (parsed.host.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(text), " is not a host name or an address"));
  }
  if (port) {
    const absl::StatusOr<uint16_t> number = ParsePort(*port);
    if (!number.ok()) return Within(Quoted(text), number.status());
    parsed.port = *number;
  }
  return parsed;
}

absl::StatusOr<InventoryHost> InventoryHost::ParseNamed(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos || text.starts_with("unix:/")) return Parse(text);
  ASSIGN_OR_RETURN(const InventoryHost named, Parse(text.substr(0, equals)));
  ASSIGN_OR_RETURN(InventoryHost host, Parse(text.substr(equals + 1)));
  // As in `slots=8`, which is a setting that has lost its host.
  if (std::ranges::all_of(host.host, absl::ascii_isdigit)) {
    return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " is not NAME=ADDRESS"));
  }
  host.name = named.name;
  return host;
}

std::string InventoryHost::Address() const { return port == kDefaultPort ? host : Target(); }

std::string InventoryHost::Target() const {
  if (is_unix_socket()) return host;
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

}  // namespace hipvet
