#include "common/text/text_file.h"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/files/files.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

// kubectl's JSON for the largest cluster that Kubernetes supports is about half of this.
constexpr size_t kMaxBytes = 256 << 20;

// Opening /dev/stdin fails where it is a socket, or another user's pipe.
absl::StatusOr<std::string> ReadStandardInput() {
  std::string bytes;
  for (std::array<char, 1 << 16> block; bytes.size() <= kMaxBytes;) {
    const size_t size = std::fread(block.data(), 1, block.size(), stdin);
    if (std::ferror(stdin) != 0) return absl::ErrnoToStatus(errno, "cannot read standard input");
    if (size == 0) return bytes;
    bytes.append(block.data(), size);
  }
  return absl::OutOfRangeError(absl::StrCat("standard input is larger than ", kMaxBytes, " bytes"));
}

}  // namespace

std::string DecodeText(std::string bytes) {
  const bool big_endian = bytes.starts_with("\xfe\xff");
  if (big_endian || bytes.starts_with("\xff\xfe")) {
    std::u16string units(bytes.size() / 2, 0);
    std::memcpy(units.data(), bytes.data(), units.size() * 2);
    if (big_endian)
      std::ranges::transform(units, units.begin(), [](char16_t u) { return __builtin_bswap16(u); });
    bytes = boost::locale::conv::utf_to_utf<char>(units);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes,
                   path == "-" ? ReadStandardInput() : ReadFile(path, kMaxBytes));
  std::string text = DecodeText(std::move(bytes));
  if (text.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(path + " is not text; save it as UTF-8");
  }
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}}, &text);
  return text;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShown = 80;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kShown)),
                      text.size() > kShown ? "...'" : "'");
}

absl::Status Within(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::Status(status.code(), absl::StrCat(place, ": ", status.message()));
}

absl::Status AtLine(int line, const absl::Status& status) {
  return status.ok() || line <= 0 ? status : Within(absl::StrCat("line ", line), status);
}

absl::Status AtLine(int line, std::string_view problem) {
  return AtLine(line, absl::InvalidArgumentError(problem));
}

}  // namespace hipvet
