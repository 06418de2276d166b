#include "client/report/json_writer.h"

#include "absl/strings/str_cat.h"
#include "client/analysis/host_reader.h"
#include "client/report/message_json.h"
#include "client/report/packed_record.h"
#include "common/status_macros.h"
#include "google/protobuf/descriptor.h"

namespace hipvet {
namespace {

constexpr size_t kPieceBytes = 1 << 18;

void StartElement(int index, std::string& out) { out += index == 0 ? "\n    " : ",\n    "; }

void EndArray(std::string& out) { out += out.back() == '[' ? "]" : "\n  ]"; }

// Scripts read these, so zeros and empty lists are written out.
void AppendAnswers(const v1::Report& report, std::string& out) {
  const auto& reflection = *v1::Report::GetReflection();
  for (int i = 0; i < v1::Report::descriptor()->field_count(); ++i) {
    const auto& field = *v1::Report::descriptor()->field(i);
    if (field.number() == v1::Report::kPlansFieldNumber ||
        field.number() == v1::Report::kHostsFieldNumber ||
        (field.has_presence() && !reflection.HasField(report, &field))) {
      continue;
    }
    absl::StrAppend(&out, "  \"", field.name(), "\": ");
    if (field.is_repeated()) {
      out += '[';
      for (int index = 0; index < reflection.FieldSize(report, &field); ++index) {
        StartElement(index, out);
        AppendJsonValue(report, field, index, Defaults::kWrite, out);
      }
      EndArray(out);
    } else {
      AppendJsonValue(report, field, 0, Defaults::kWrite, out);
    }
    out += ",\n";
  }
}

}  // namespace

absl::Status WriteJsonReport(const v1::Report& report, RunSource& run, Sink sink) {
  std::string out = "{\n";
  AppendAnswers(report, out);
  out += "  \"plans\": [";
  for (int i = 0; i < std::ssize(run.plans()); ++i) {
    StartElement(i, out);
    AppendJson(run.plans()[i], Defaults::kLeaveOut, out);
  }
  EndArray(out);

  out += ",\n  \"hosts\": [";
  HostReader reader(run);
  for (int i = 0; i < report.hosts_size(); ++i) {
    if (out.size() > kPieceBytes) {
      RETURN_IF_ERROR(sink(out));
      out.clear();
    }
    ASSIGN_OR_RETURN(const v1::HostRecord* record, reader.Read(i));
    auto* packed = google::protobuf::Arena::Create<v1::PackedRecord>(record->GetArena());
    Pack(*record, *packed);
    StartElement(i, out);
    AppendJson(report.hosts(i), Defaults::kWrite, out);
    out.pop_back();  // The record goes inside the summary's braces.
    out += ",\"record\":";
    AppendJson(*packed, Defaults::kLeaveOut, out);
    out += '}';
  }
  EndArray(out);
  out += "\n}\n";
  return sink(out);
}

}  // namespace hipvet
