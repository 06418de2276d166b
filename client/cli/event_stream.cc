#include "client/cli/event_stream.h"

#include <filesystem>
#include <iostream>

#include "client/report/files.h"
#include "client/report/message_json.h"
#include "common/verdict.h"
#include "google/protobuf/util/time_util.h"

namespace hipvet {

absl::StatusOr<std::unique_ptr<EventStream>> EventStream::Open(const std::string& path) {
  if (path.empty()) return nullptr;
  std::unique_ptr<EventStream> events(new EventStream(path));
  if (path != "-") events->stream_.open(path, std::ios::app);
  if (!events->out()) return absl::ErrnoToStatus(errno, "--events " + path);
  return events;
}

std::ostream& EventStream::out() { return path_ == "-" ? std::cout : stream_; }

void EventStream::Write(v1::StreamLine& line) {
  line.set_format_version(1);
  *line.mutable_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  line.set_run_id(run_id_);
  std::string json;
  AppendJson(line, Defaults::kWrite, json);
  out() << json << "\n";
}

void EventStream::Begin(const RunFile& file) {
  file_ = &file;
  run_id_ = file.run().id();
  std::error_code ignored;
  if (!IsStream(path_)) std::filesystem::resize_file(path_, 0, ignored);
  v1::StreamLine line;
  *line.mutable_run_started()->mutable_run() = file.run();
  line.mutable_run_started()->set_hosts(file.hosts().size());
  Write(line);
  out().flush();
}

void EventStream::OnEvent(size_t position, const v1::Plan& plan, const v1::Event& event) {
  v1::StreamLine line;
  line.set_host(file_->hosts()[position].name());
  if (event.has_queued()) {
    *line.mutable_queued() = event.queued();
  } else if (event.has_started()) {
    *line.mutable_host_started()->mutable_host() = event.started().host();
    line.mutable_host_started()->set_planned(event.started().planned());
  } else if (event.has_finding()) {
    *line.mutable_finding() = event.finding();
  } else if (event.has_results()) {
    Tally tally;
    for (const v1::Result& result : event.results().results()) {
      tally.Add(plan, result);
      const bool plain = result.reason().empty() && result.observations().empty();
      if (result.outcome() == v1::OUTCOME_PASS && plain) continue;
      v1::StreamLine::NamedResult& named = *line.mutable_result();
      named.clear_cases();
      for (const uint32_t index : result.cases()) {
        if (std::cmp_less(index, plan.cases_size())) named.add_cases(plan.cases(index).name());
      }
      *named.mutable_result() = result;
      named.mutable_result()->clear_cases();
      Write(line);
    }
    *line.mutable_progress() = tally.counts();
  } else {
    return;
  }
  Write(line);
}

void EventStream::OnSettled(size_t /*position*/, const v1::HostRecord& record,
                            v1::Verdict verdict) {
  v1::StreamLine line;
  line.set_host(record.name());
  v1::StreamLine::HostEnded& ended = *line.mutable_host_ended();
  ended.set_verdict(verdict);
  for (const v1::Result& result : record.results()) {
    Count(result.outcome(), result.cases_size(), *ended.mutable_counts());
  }
  *ended.mutable_findings() = record.findings();
  Write(line);
}

absl::Status EventStream::End(v1::Verdict verdict, int exit_code) {
  v1::StreamLine line;
  line.mutable_run_ended()->set_verdict(verdict);
  line.mutable_run_ended()->set_exit_code(exit_code);
  Write(line);
  // A reader of standard output may leave when it likes.
  if (out().flush() || path_ == "-") return absl::OkStatus();
  return absl::DataLossError("could not write all of --events " + path_);
}

}  // namespace hipvet
