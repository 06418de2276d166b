#ifndef HIPVET_CLIENT_REPORT_MESSAGE_JSON_H_
#define HIPVET_CLIENT_REPORT_MESSAGE_JSON_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "google/protobuf/message.h"

// Messages as JSON that is made for jq. It differs from Protobuf's own mapping in that fields keep
// their names, 64-bit numbers are quoted only past 2^53, and enumerators are spelt `not_run` rather
// than `OUTCOME_NOT_RUN`. It has no maps or bytes, which no report holds.
namespace hipvet {

enum class Defaults { kWrite, kLeaveOut };

// Appends one line, without its end. A message or an optional field that is absent is always left
// out.
void AppendJson(const google::protobuf::Message& message, Defaults defaults, std::string& out);

// Appends the value of `field`, or one element of it if it is repeated.
void AppendJsonValue(const google::protobuf::Message& message,
                     const google::protobuf::FieldDescriptor& field, int index, Defaults defaults,
                     std::string& out);

// Ignores fields that it does not know, and reads such enumerators as unspecified.
absl::Status MergeJson(std::string_view json, google::protobuf::Message& message);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_REPORT_MESSAGE_JSON_H_
