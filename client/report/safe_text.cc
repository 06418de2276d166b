#include "client/report/safe_text.h"

#include <algorithm>
#include <boost/locale/utf.hpp>

#include "absl/strings/str_format.h"

namespace hipvet {
namespace {

namespace utf = boost::locale::utf;

// Controls, what breaks a line or reorders it, and the two characters that XML cannot hold.
bool IsUnsafe(utf::code_point c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

// Copies `text`, but hands each unsafe character, each of `special` and each stray byte to `spell`.
template <typename Special, typename Spell>
void Escape(std::string_view text, std::string& out, Special special, Spell spell) {
  const auto needs_a_look = [&](unsigned char c) { return c < 0x20 || c >= 0x7f || special(c); };
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char* const start = std::find_if(next, end, needs_a_look);
    out.append(next, start);
    if (start == end) return;
    next = start;
    const utf::code_point c = utf::utf_traits<char>::decode(next, end);
    if (c == utf::illegal || c == utf::incomplete) {
      next = start + 1;
      spell(static_cast<unsigned char>(*start), true);
    } else if (c < 0x80 || IsUnsafe(c)) {
      spell(c, false);
    } else {
      out.append(start, next);
    }
  }
}

}  // namespace

std::string SafeText(std::string_view text) {
  std::string out;
  Escape(
      text, out, [](unsigned char) { return false; },
      [&](utf::code_point c, bool stray) {
        if (c == '\t') {
          out += ' ';
        } else if (c == '\n') {
          out += "\\n";
        } else if (stray || c < 0x80) {
          absl::StrAppendFormat(&out, "\\x%02x", c);
        } else {
          absl::StrAppendFormat(&out, "\\u%04x", c);
        }
      });
  return out;
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  Escape(
      text, out, [](unsigned char c) { return c == '"' || c == '\\'; },
      [&](utf::code_point c, bool stray) {
        if (c == '"' || c == '\\' || c == '\n') {
          out += {'\\', c == '\n' ? 'n' : static_cast<char>(c)};
        } else {
          absl::StrAppendFormat(&out, "\\u%04x", stray ? 0xfffd : c);
        }
      });
  out += '"';
}

}  // namespace hipvet
