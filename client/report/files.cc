#include "client/report/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/report/html.h"
#include "client/report/json_writer.h"
#include "client/report/junit.h"
#include "client/report/markdown.h"
#include "common/files/descriptor.h"
#include "common/files/files.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;

using Writer = absl::FunctionRef<absl::Status(Sink)>;

absl::Status CannotWrite(const std::string& path, int error) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot write ", path, ": ", std::generic_category().message(error)));
}

bool IsStandardOutput(const std::string& path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1";
}

// The file to replace, which for a link is its target.
absl::StatusOr<fs::path> Target(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return CannotWrite(path, error.value());
  return target;
}

absl::StatusOr<fs::path> CheckPath(const std::string& path) {
  if (IsStandardOutput(path)) return "-";
  if (IsStream(path)) {
    if (access(path.c_str(), W_OK) != 0) return CannotWrite(path, errno);
    return path;
  }
  ASSIGN_OR_RETURN(fs::path target, Target(path));
  std::error_code ignored;
  if (!target.has_filename() || fs::is_directory(target, ignored)) return CannotWrite(path, EISDIR);
  // Only making a file shows that one can be made: permissions say nothing of /proc.
  std::string probe = target.parent_path() / ".hipvet-XXXXXX";
  const int file = mkstemp(probe.data());
  if (file < 0) return CannotWrite(path, errno);
  close(file);
  unlink(probe.c_str());
  return target;
}

absl::Status WriteTo(int file, Writer write) {
  return write([&](std::string_view piece) { return WriteAll(file, piece); });
}

absl::Status WriteStream(const std::string& path, Writer write) {
  std::fflush(stdout);
  const Descriptor file(IsStandardOutput(path)
                            ? dup(STDOUT_FILENO)
                            : open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file.valid() ? Within(path, WriteTo(file.get(), write)) : CannotWrite(path, errno);
}

absl::Status Write(const std::string& path, Writer write) {
  if (path.empty()) return absl::OkStatus();
  if (IsStream(path)) return WriteStream(path, write);
  ASSIGN_OR_RETURN(const fs::path target, Target(path));
  return WriteFileAtomically(target, [&](int file) { return WriteTo(file, write); });
}

}  // namespace

bool ReportPaths::UsesStandardOutput() const {
  return std::ranges::any_of(std::array{json, junit, html, markdown, events}, IsStandardOutput);
}

bool IsStream(const std::string& path) {
  std::error_code ignored;
  return IsStandardOutput(path) || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         fs::is_other(path, ignored);
}

absl::Status CheckReportPaths(const ReportPaths& paths) {
  std::map<fs::path, std::string_view> flags;
  for (const auto& [flag, path] : {std::pair("--json", paths.json),
                                   {"--junit", paths.junit},
                                   {"--html", paths.html},
                                   {"--markdown", paths.markdown},
                                   {"--events", paths.events}}) {
    if (path.empty() || path == "/dev/null") continue;
    const absl::StatusOr<fs::path> target = CheckPath(path);
    RETURN_IF_ERROR(Within(flag, target.status()));
    if (const auto [first, is_new] = flags.emplace(*target, flag); !is_new) {
      return absl::InvalidArgumentError(
          absl::StrCat(first->second, " and ", flag, " both name ", path));
    }
  }
  return absl::OkStatus();
}

absl::Status WriteReports(const v1::Report& report, RunSource& run, const ReportPaths& paths) {
  absl::Status status =
      Write(paths.json, [&](Sink sink) { return WriteJsonReport(report, run, sink); });
  status.Update(Write(paths.junit, [&](Sink sink) { return sink(JunitReport(report)); }));
  status.Update(Write(paths.html, [&](Sink sink) { return sink(HtmlReport(report)); }));
  status.Update(Write(paths.markdown, [&](Sink sink) { return sink(MarkdownReport(report)); }));
  return status;
}

absl::Status WriteOutput(const std::string& path, std::string_view content) {
  return Write(path, [&](Sink sink) { return sink(content); });
}

}  // namespace hipvet
