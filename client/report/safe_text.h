#ifndef HIPVET_CLIENT_REPORT_SAFE_TEXT_H_
#define HIPVET_CLIENT_REPORT_SAFE_TEXT_H_

#include <string>
#include <string_view>

namespace hipvet {

// Someone else's text as one line of valid UTF-8 that a terminal only displays. Control
// characters, line breaks, direction overrides and stray bytes are spelled out, as in `\x1b`.
std::string SafeText(std::string_view text);

// Appends `text` as a JSON string, with the same characters escaped as JSON escapes them.
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_SAFE_TEXT_H_
