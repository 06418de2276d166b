#include "client/store/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/report/json_reader.h"
#include "client/store/stored_source.h"
#include "common/status_macros.h"
#include "google/protobuf/util/time_util.h"

namespace hipvet {
namespace {

constexpr std::string_view kSuffix = ".sqlite";

}  // namespace

std::string NewRunId() {
  return absl::StrFormat("%s-%06x",
                         absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone()),
                         std::random_device()() & 0xffffff);
}

bool IsMadeUpRunId(std::string_view id) {
  return std::ranges::equal(id, std::string_view("00000000-000000-000000"), [](char c, char form) {
    return form == '-' ? c == '-' : absl::ascii_isxdigit(c);
  });
}

absl::Status CheckRunId(std::string_view id) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!id.empty() && id.size() <= 128 && absl::ascii_isalnum(id[0]) &&
      std::ranges::all_of(id, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a run's id is up to 128 letters, digits, '.', '_' and '-', the first a letter or digit");
}

std::filesystem::path Store::PathOf(std::string_view id) const {
  return folder_ / absl::StrCat(id, kSuffix);
}

absl::StatusOr<std::vector<Store::File>> Store::Files() const {
  std::vector<File> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    struct stat status = {};
    if (entry.path().extension() != kSuffix || stat(entry.path().c_str(), &status) != 0) continue;
    files.push_back({.id = entry.path().stem(),
                     .bytes = static_cast<uint64_t>(status.st_size),
                     .used = absl::TimeFromTimespec(status.st_mtim)});
  }
  if (!error || error == std::errc::no_such_file_or_directory) return files;
  return absl::ErrnoToStatus(error.value(), folder_.native());
}

Store::Listing Store::List() const {
  const absl::StatusOr<std::vector<File>> files = Files();
  if (!files.ok()) return {.unreadable = {{File(), files.status()}}};
  Listing listing;
  for (const File& file : *files) {
    absl::StatusOr<v1::StoredRun> header = RunFile::ReadHeader(PathOf(file.id));
    if (header.ok()) {
      listing.runs.push_back({file, std::move(*header->mutable_run())});
    } else if (!absl::IsNotFound(header.status())) {
      listing.unreadable.emplace_back(file, header.status());
    }
  }
  std::ranges::sort(listing.runs, [](const Entry& a, const Entry& b) {
    return a.run.start_time() > b.run.start_time();
  });
  return listing;
}

absl::StatusOr<std::string> Store::Resolve(const std::string& name,
                                           std::string_view except_id) const {
  if (CheckRunId(name).ok() && !absl::IsNotFound(RunFile::ReadHeader(PathOf(name)).status())) {
    return name;
  }
  const Listing listing = List();
  const auto newest = std::ranges::find_if(listing.runs, [&](const Entry& entry) {
    return !name.empty() && entry.run.spec().label() == name && entry.run.id() != except_id;
  });
  if (newest == listing.runs.end()) {
    return absl::NotFoundError(absl::StrCat("no run in ", folder_.native(),
                                            " has the id or label '", name,
                                            "'; `hipvet runs` lists them"));
  }
  // An older run's pass must not answer for a newer one.
  for (const auto& [file, error] : listing.unreadable) {
    if (file.used < absl::FromUnixSeconds(newest->run.start_time().seconds())) continue;
    return absl::FailedPreconditionError(
        absl::StrCat(error.message(), "\nit may be the newest run with the label '", name,
                     "': give an id, or `hipvet forget ", file.id, "`"));
  }
  return newest->file.id;
}

absl::StatusOr<std::unique_ptr<RunFile>> Store::Open(std::string_view id) const {
  ASSIGN_OR_RETURN(std::unique_ptr<RunFile> file, RunFile::Open(PathOf(id)));
  utimensat(AT_FDCWD, PathOf(id).c_str(), nullptr, 0);  // The store may be read-only.
  return file;
}

absl::Status Store::Forget(std::string_view id) const {
  const std::string path = PathOf(id);
  // A journal that outlived its file would be played into the next run of that id.
  for (const std::string& file : {path, path + "-journal"}) {
    if (unlink(file.c_str()) != 0 && errno != ENOENT) return absl::ErrnoToStatus(errno, file);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<RunSource>> Store::Read(const std::string& name,
                                                       std::string_view except_id) const {
  const absl::StatusOr<std::string> id = Resolve(name, except_id);
  if (id.ok()) {
    ASSIGN_OR_RETURN(std::unique_ptr<RunFile> file, Open(*id));
    return AsSource(std::move(file));
  }
  std::error_code error;
  const bool is_path = name.ends_with(".json") || std::filesystem::exists(name, error);
  if (absl::IsNotFound(id.status()) && is_path) return OpenJsonReport(name);
  return id.status();
}

}  // namespace hipvet
