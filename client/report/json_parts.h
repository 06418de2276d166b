#ifndef HIPVET_CLIENT_REPORT_JSON_PARTS_H_
#define HIPVET_CLIENT_REPORT_JSON_PARTS_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

// Finds the parts of JSON text without parsing them, so that a huge file can be read a part at a
// time.
namespace hipvet {

// Each visit takes the value off the front of `text`, by a call of one of these three.
absl::Status ForEachMember(std::string_view& text,
                           absl::FunctionRef<absl::Status(std::string_view key)> visit);
absl::Status ForEachElement(std::string_view& text, absl::FunctionRef<absl::Status()> visit);
absl::Status TakeValue(std::string_view& text, std::string_view& value);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_JSON_PARTS_H_
