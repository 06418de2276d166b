#ifndef HIPVET_COMMON_TEXT_TEXT_FILE_H_
#define HIPVET_COMMON_TEXT_TEXT_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hipvet {

// A file that a person saved, or standard input for "-", as UTF-8 with plain newlines and spaces
// and no byte-order mark.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

// `bytes` decoded by their byte-order mark, which is dropped.
std::string DecodeText(std::string bytes);

// For error messages: a short, harmless quotation of what was read.
std::string Quoted(std::string_view text);

// `status` with where it arose in front: "line 3: ...".
absl::Status Within(std::string_view place, const absl::Status& status);
absl::Status AtLine(int line, const absl::Status& status);
absl::Status AtLine(int line, std::string_view problem);

}  // namespace hipvet

#endif  // HIPVET_COMMON_TEXT_TEXT_FILE_H_
