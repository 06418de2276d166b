#include "client/report/message_json.h"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <charconv>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/report/safe_text.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/util/time_util.h"

namespace hipvet {
namespace {

namespace json = boost::json;
using google::protobuf::Duration;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Timestamp;
using google::protobuf::util::TimeUtil;
using Field = google::protobuf::FieldDescriptor;

// The name of enumerator `index`, without the prefix that it shares with PREFIX_UNSPECIFIED.
std::string_view ShortName(const Field& field, int index) {
  const size_t prefix = field.enum_type()->value(0)->name().rfind('_') + 1;
  return field.enum_type()->value(index)->name().substr(prefix);
}

template <typename Number>
void AppendNumber(Number number, std::string& out) {
  constexpr double kExact = 0x1p53;  // Beyond this, jq and JavaScript round.
  const bool quoted = std::is_integral_v<Number> && std::abs(static_cast<double>(number)) >= kExact;
  char digits[32];
  const std::string_view text(digits, std::to_chars(digits, std::end(digits), number).ptr);
  if (quoted || !std::isfinite(static_cast<double>(number))) {
    AppendJsonString(text, out);
  } else {
    out += text;
  }
}

void AppendMessage(const Message& message, Defaults defaults, std::string& out) {
  const auto* time = google::protobuf::DynamicCastMessage<Timestamp>(&message);
  const auto* duration = google::protobuf::DynamicCastMessage<Duration>(&message);
  if (time != nullptr) {
    AppendJsonString(TimeUtil::ToString(TimeUtil::IsTimestampValid(*time) ? *time : Timestamp()),
                     out);
  } else if (duration != nullptr) {
    AppendJsonString(
        TimeUtil::ToString(TimeUtil::IsDurationValid(*duration) ? *duration : Duration()), out);
  } else {
    AppendJson(message, defaults, out);
  }
}

template <typename Number>
bool ReadNumber(const json::value& value, Number& number) {
  if (value.is_string()) {
    const std::string_view text = value.get_string();
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
  }
  boost::system::error_code error;
  number = value.to_number<Number>(error);
  return !error;
}

template <typename Number>
using Setter = void (Reflection::*)(Message*, const Field*, Number) const;

template <typename Number>
bool StoreNumber(const json::value& value, Message& message, const Field& field, Setter<Number> set,
                 Setter<Number> add) {
  Number number{};
  if (!ReadNumber(value, number)) return false;
  (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, number);
  return true;
}

// The field that could not be read, or null.
const Field* MergeObject(const json::object& object, Message& message);

bool StoreText(std::string_view text, Message& message, const Field& field) {
  const Reflection& reflection = *message.GetReflection();
  if (field.cpp_type() == Field::CPPTYPE_STRING) {
    field.is_repeated() ? reflection.AddString(&message, &field, std::string(text))
                        : reflection.SetString(&message, &field, std::string(text));
    return true;
  }
  int index = field.enum_type()->value_count() - 1;
  while (index > 0 && !absl::EqualsIgnoreCase(ShortName(field, index), text)) --index;
  const auto* enumerator = field.enum_type()->value(index);
  field.is_repeated() ? reflection.AddEnum(&message, &field, enumerator)
                      : reflection.SetEnum(&message, &field, enumerator);
  return true;
}

bool ReadTime(const std::string& text, Message& message) {
  auto* time = google::protobuf::DynamicCastMessage<Timestamp>(&message);
  auto* duration = google::protobuf::DynamicCastMessage<Duration>(&message);
  return (time != nullptr && TimeUtil::FromString(text, time)) ||
         (duration != nullptr && TimeUtil::FromString(text, duration));
}

const Field* Store(const json::value& value, Message& message, const Field& field) {
  const Reflection& reflection = *message.GetReflection();
  bool stored = false;
  switch (field.cpp_type()) {
    case Field::CPPTYPE_MESSAGE: {
      Message& child = field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                           : *reflection.MutableMessage(&message, &field);
      if (value.is_object()) return MergeObject(value.get_object(), child);
      stored = value.is_string() && ReadTime(std::string(value.get_string()), child);
      break;
    }
    case Field::CPPTYPE_STRING:
    case Field::CPPTYPE_ENUM:
      stored = value.is_string() && StoreText(value.get_string(), message, field);
      break;
    case Field::CPPTYPE_BOOL:
      stored = value.is_bool() && !field.is_repeated();
      if (stored) reflection.SetBool(&message, &field, value.get_bool());
      break;
    case Field::CPPTYPE_UINT32:
      stored = StoreNumber(value, message, field, &Reflection::SetUInt32, &Reflection::AddUInt32);
      break;
    case Field::CPPTYPE_UINT64:
      stored = StoreNumber(value, message, field, &Reflection::SetUInt64, &Reflection::AddUInt64);
      break;
    case Field::CPPTYPE_INT32:
      stored = StoreNumber(value, message, field, &Reflection::SetInt32, &Reflection::AddInt32);
      break;
    case Field::CPPTYPE_INT64:
      stored = StoreNumber(value, message, field, &Reflection::SetInt64, &Reflection::AddInt64);
      break;
    case Field::CPPTYPE_FLOAT:
      stored = StoreNumber(value, message, field, &Reflection::SetFloat, &Reflection::AddFloat);
      break;
    case Field::CPPTYPE_DOUBLE:
      stored = StoreNumber(value, message, field, &Reflection::SetDouble, &Reflection::AddDouble);
      break;
  }
  return stored ? nullptr : &field;
}

const Field* MergeObject(const json::object& object, Message& message) {
  const auto* descriptor = message.GetDescriptor();
  for (const auto& member : object) {
    const Field* field = descriptor->FindFieldByName(member.key());
    const json::value& value = member.value();
    if (field == nullptr || value.is_null()) continue;
    if (field->is_repeated() != value.is_array()) return field;
    const json::value* first = value.is_array() ? value.get_array().data() : &value;
    for (const json::value& element :
         std::span(first, value.is_array() ? value.get_array().size() : 1)) {
      if (const Field* bad = Store(element, message, *field)) return bad;
    }
  }
  return nullptr;
}

}  // namespace

void AppendJsonValue(const Message& message, const Field& field, int index, Defaults defaults,
                     std::string& out) {
  const Reflection& reflection = *message.GetReflection();
#define GET(Type)                                                             \
  (field.is_repeated() ? reflection.GetRepeated##Type(message, &field, index) \
                       : reflection.Get##Type(message, &field))
  switch (field.cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return AppendMessage(GET(Message), defaults, out);
    case Field::CPPTYPE_STRING:
      return AppendJsonString(GET(String), out);
    case Field::CPPTYPE_ENUM: {
      const auto* known = field.enum_type()->FindValueByNumber(GET(EnumValue));
      return AppendJsonString(absl::AsciiStrToLower(ShortName(field, known ? known->index() : 0)),
                              out);
    }
    case Field::CPPTYPE_BOOL:
      out += GET(Bool) ? "true" : "false";
      return;
    case Field::CPPTYPE_UINT32:
      return AppendNumber(GET(UInt32), out);
    case Field::CPPTYPE_UINT64:
      return AppendNumber(GET(UInt64), out);
    case Field::CPPTYPE_INT32:
      return AppendNumber(GET(Int32), out);
    case Field::CPPTYPE_INT64:
      return AppendNumber(GET(Int64), out);
    case Field::CPPTYPE_FLOAT:
      return AppendNumber(GET(Float), out);
    case Field::CPPTYPE_DOUBLE:
      return AppendNumber(GET(Double), out);
  }
#undef GET
}

void AppendJson(const Message& message, Defaults defaults, std::string& out) {
  const Reflection& reflection = *message.GetReflection();
  const auto* descriptor = message.GetDescriptor();
  out += '{';
  for (int i = 0; i < descriptor->field_count(); ++i) {
    const Field& field = *descriptor->field(i);
    const int size = field.is_repeated() ? reflection.FieldSize(message, &field) : 1;
    const bool is_set = field.is_repeated() ? size > 0 : reflection.HasField(message, &field);
    if (!is_set && (defaults == Defaults::kLeaveOut || field.has_presence())) continue;
    out += out.back() == '{' ? "\"" : ",\"";
    out += field.name();
    out += field.is_repeated() ? "\":[" : "\":";
    for (int index = 0; index < size; ++index) {
      if (index > 0) out += ',';
      AppendJsonValue(message, field, index, defaults, out);
    }
    if (field.is_repeated()) out += ']';
  }
  out += '}';
}

absl::Status MergeJson(std::string_view text, Message& message) {
  json::monotonic_resource memory(4 * text.size());
  boost::system::error_code error;
  const json::value value =
      json::parse(text, error, &memory, {.numbers = json::number_precision::precise});
  if (error) return absl::InvalidArgumentError(absl::StrCat("bad JSON: ", error.message()));
  if (!value.is_object()) return absl::InvalidArgumentError("expected an object");
  const Field* bad = MergeObject(value.get_object(), message);
  if (bad == nullptr) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("'", bad->name(), "' has a value of the wrong kind"));
}

}  // namespace hipvet
