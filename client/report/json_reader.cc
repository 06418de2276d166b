#include "client/report/json_reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/analysis/analysis.h"
#include "client/report/json_parts.h"
#include "client/report/message_json.h"
#include "client/report/packed_record.h"
#include "common/files/descriptor.h"
#include "common/files/files.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

// A file's text. A plain file is mapped, so that one of any size takes little memory.
class FileText {
 public:
  FileText() = default;
  FileText(const FileText&) = delete;
  FileText& operator=(const FileText&) = delete;
  ~FileText() {
    if (mapping_ != MAP_FAILED) munmap(mapping_, size_);
  }

  absl::StatusOr<std::string_view> Open(const std::string& path) {
    struct stat status = {};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      if (fstat(file.get(), &status) == 0) size_ = status.st_size;
      mapping_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
    }
    if (mapping_ != MAP_FAILED && *static_cast<const char*>(mapping_) == '{') {
      return std::string_view(static_cast<const char*>(mapping_), size_);
    }
    ASSIGN_OR_RETURN(decoded_, ReadFile(path));
    decoded_ = DecodeText(std::move(decoded_));
    return decoded_;
  }

  // Lets go of the pages that were read, now and then. They come back if they are read again.
  void Touched(size_t bytes) {
    constexpr size_t kKeptBytes = 8 << 20;
    touched_ += bytes;
    if (mapping_ == MAP_FAILED || touched_ < kKeptBytes) return;
    madvise(mapping_, size_, MADV_DONTNEED);
    touched_ = 0;
  }

 private:
  void* mapping_ = MAP_FAILED;
  size_t size_ = 0;
  size_t touched_ = 0;
  std::string decoded_;
};

class JsonReport : public RunSource {
 public:
  explicit JsonReport(std::string path) : path_(std::move(path)) {}

  absl::Status Open() {
    ASSIGN_OR_RETURN(const std::string_view whole, file_.Open(path_));
    std::string_view text = whole;
    absl::Status status =
        ForEachMember(text, [&](std::string_view key) { return Read(key, text); });
    if (status.ok() && !absl::StripAsciiWhitespace(text).empty()) {
      status = absl::InvalidArgumentError("there is more after its end");
    }
    if (!version_.empty() && version_ != absl::StrCat(kReportFormatVersion)) {
      return absl::InvalidArgumentError(
          absl::StrCat(path_, " has format version ", Quoted(version_),
                       ", and this release of hipvet reads ", kReportFormatVersion));
    }
    const std::string context = path_ + " is not a whole JSON report of hipvet's";
    if (!status.ok()) {
      const size_t offset = text.empty() ? whole.size() : text.data() - whole.data();
      return Within(context,
                    AtLine(1 + std::count(whole.begin(), whole.begin() + offset, '\n'), status));
    }
    if (version_.empty() || hosts_.empty() || run_.id().empty()) {
      return absl::InvalidArgumentError(context + ": it needs format_version, run and hosts");
    }
    return absl::OkStatus();
  }

  const v1::Run& run() const override { return run_; }
  const std::vector<v1::RunPlan>& plans() const override { return plans_; }
  const std::vector<std::string>& hosts() const override { return hosts_; }

  absl::Status ReadHost(size_t index, v1::HostRecord& record) override {
    record.set_name(hosts_[index]);
    record.set_address(entries_[index].address);
    google::protobuf::Arena own;
    auto* packed = google::protobuf::Arena::Create<v1::PackedRecord>(
        record.GetArena() != nullptr ? record.GetArena() : &own);
    absl::Status status = MergeJson(entries_[index].record, *packed);
    if (status.ok()) status = Unpack(*packed, record);
    file_.Touched(entries_[index].record.size());
    return status.ok() ? status
                       : Within(absl::StrCat(path_, ": host ", Quoted(hosts_[index])), status);
  }

 private:
  struct Entry {
    std::string address;
    std::string_view record;
  };

  // All else in a report follows from these, and is worked out afresh.
  absl::Status Read(std::string_view key, std::string_view& text) {
    std::string_view value;
    if (key == "hosts") return ForEachElement(text, [&] { return IndexHost(text); });
    if (key == "plans") {
      return ForEachElement(text, [&]() -> absl::Status {
        RETURN_IF_ERROR(TakeValue(text, value));
        return MergeJson(value, plans_.emplace_back());
      });
    }
    RETURN_IF_ERROR(TakeValue(text, value));
    if (key == "format_version") version_ = value;
    return key == "run" ? MergeJson(value, run_) : absl::OkStatus();
  }

  absl::Status IndexHost(std::string_view& text) {
    std::string_view name = "null";
    std::string_view address = "null";
    std::string_view record;
    RETURN_IF_ERROR(ForEachMember(text, [&](std::string_view key) {
      std::string_view other;
      return TakeValue(text, key == "name"      ? name
                             : key == "address" ? address
                             : key == "record"  ? record
                                                : other);
    }));
    v1::HostSummary host;
    RETURN_IF_ERROR(
        MergeJson(absl::StrCat(R"({"name":)", name, R"(,"address":)", address, "}"), host));
    if (record.empty() || host.name().empty() || !names_.insert(host.name()).second) {
      return absl::InvalidArgumentError("each host needs a record, and a name of its own");
    }
    hosts_.push_back(host.name());
    entries_.push_back({host.address(), record});
    file_.Touched(record.size());
    return absl::OkStatus();
  }

  const std::string path_;
  FileText file_;
  std::string_view version_;
  v1::Run run_;
  std::vector<v1::RunPlan> plans_;
  std::vector<std::string> hosts_;
  absl::flat_hash_set<std::string> names_;
  std::vector<Entry> entries_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RunSource>> OpenJsonReport(const std::string& path) {
  auto report = std::make_unique<JsonReport>(path);
  RETURN_IF_ERROR(report->Open());
  return report;
}

}  // namespace hipvet
