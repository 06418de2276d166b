#include "client/store/store.h"

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/report/json_reader.h"
#include "client/store/stored_source.h"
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

Store::Listing Store::List() const {
  Listing listing;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, error)) {
    if (entry.path().extension() != kSuffix) continue;
    absl::StatusOr<v1::StoredRun> header = RunFile::ReadHeader(entry.path());
    if (header.ok()) {
      listing.runs.push_back(std::move(*header->mutable_run()));
    } else if (!absl::IsNotFound(header.status())) {
      listing.unreadable.push_back(header.status());
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    listing.unreadable.push_back(absl::ErrnoToStatus(error.value(), folder_.native()));
  }
  std::ranges::sort(listing.runs, [](const v1::Run& a, const v1::Run& b) {
    return a.start_time() > b.start_time();
  });
  return listing;
}

absl::StatusOr<std::unique_ptr<RunFile>> Store::Find(const std::string& name,
                                                     std::string_view except_id) const {
  if (CheckRunId(name).ok()) {
    absl::StatusOr<std::unique_ptr<RunFile>> file = RunFile::Open(PathOf(name));
    if (!absl::IsNotFound(file.status())) return file;
  }
  const Listing listing = List();
  for (const v1::Run& run : listing.runs) {
    if (!name.empty() && run.spec().label() == name && run.id() != except_id) {
      return RunFile::Open(PathOf(run.id()));
    }
  }
  return absl::NotFoundError(absl::StrCat("no run in ", folder_.native(), " has the id or label '",
                                          name, "'; `hipvet runs` lists them"));
}

absl::StatusOr<std::unique_ptr<RunSource>> Store::Read(const std::string& name,
                                                       std::string_view except_id) const {
  absl::StatusOr<std::unique_ptr<RunFile>> file = Find(name, except_id);
  if (file.ok()) return AsSource(*std::move(file));
  std::error_code error;
  const bool is_path = name.ends_with(".json") || std::filesystem::exists(name, error);
  if (absl::IsNotFound(file.status()) && is_path) return OpenJsonReport(name);
  return file.status();
}

}  // namespace hipvet
