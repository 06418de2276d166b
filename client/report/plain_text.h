#ifndef HIPVET_CLIENT_REPORT_PLAIN_TEXT_H_
#define HIPVET_CLIENT_REPORT_PLAIN_TEXT_H_

#include <string>
#include <string_view>

#include "client/report/outline.h"

namespace hipvet {

// `text` in the tone's colour, if `color`.
std::string Painted(std::string_view text, Tone tone, bool color);

// The lines under an item's title, with its command last.
std::string DetailLines(const Item& item, size_t indent);

// A section's items, without its title.
std::string ItemLines(const Section& section, bool color);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_PLAIN_TEXT_H_
