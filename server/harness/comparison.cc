#include "server/harness/comparison.h"

#include <algorithm>
#include <cstring>

#include "server/harness/damage.h"
#include "server/harness/outcome.h"

namespace hipvet {
namespace {

using Path = Inspector::Path;

// The GPU cannot vouch for itself, so the host reads buffers up to this size too.
constexpr size_t kSmallBytes = 64 * kKiB;
constexpr int64_t kEvidenceBefore = 4 * kKiB;
constexpr int64_t kEvidenceBytes = 64 * kKiB;

// Offsets count from the buffer's start, so those of the leading guard are negative.
class Comparison {
 public:
  Comparison(const Buffer& buffer, const Expected& expected, Inspector& inspector)
      : buffer_(buffer),
        expected_(expected),
        inspector_(inspector),
        size_(buffer.size),
        begin_(-static_cast<int64_t>(buffer.guard)),
        end_(size_ - begin_) {}

  absl::Status Run(const Locator& locate, Site site) {
    RETURN_IF_ERROR(OnHost(buffer_.memory) ? CheckInPlace() : CheckOnDevice());
    if (mismatch_.wrong_bytes == 0) return absl::OkStatus();

    const int64_t first = std::clamp<int64_t>(
        reinterpret_cast<intptr_t>(mismatch_.first) - reinterpret_cast<intptr_t>(buffer_.data),
        begin_, end_ - 1);
    v1::Evidence evidence = EvidenceAt(site);
    v1::Damage& damage = *evidence.mutable_damage();
    ASSIGN_OR_RETURN(damage, Examine(first));
    damage.set_wrong_bytes(mismatch_.wrong_bytes);
    damage.set_checked_bytes(end_ - begin_);
    if (locate != nullptr) {
      absl::StrAppend(evidence.mutable_context(), evidence.context().empty() ? "" : " ",
                      locate(std::clamp<int64_t>(first, 0, size_ - 1)));
    }
    return StatusOf(v1::OUTCOME_FAIL,
                    absl::StrCat("wrong data in ", OnHost(buffer_.memory) ? "host" : "device",
                                 " memory: ", damage.shape()),
                    evidence);
  }

 private:
  void WriteBackground(int64_t offset, std::span<uint8_t> out) const {
    FillOnHost({out.data(), out.size(), buffer_.background, Buffer::kGuardBytes + offset});
  }

  std::vector<uint8_t> ExpectedFrom(int64_t offset, int64_t most) const {
    std::vector<uint8_t> bytes(std::min(most, end_ - offset));
    WriteBackground(offset, bytes);
    const int64_t start = std::max<int64_t>(offset, 0);
    const int64_t inside = std::min<int64_t>(offset + bytes.size(), size_) - start;
    if (inside <= 0) return bytes;
    if (const Pattern* pattern = std::get_if<Pattern>(&expected_)) {
      FillOnHost({&bytes[start - offset], static_cast<uint64_t>(inside), *pattern,
                  Buffer::kGuardBytes + start});
    } else {
      std::memcpy(&bytes[start - offset], std::get<const Buffer*>(expected_)->data + start, inside);
    }
    return bytes;
  }

  absl::Status CheckInPlace() {
    const Pattern* pattern = std::get_if<Pattern>(&expected_);
    const kernels::Spans spans = SpansOf(buffer_, pattern != nullptr ? *pattern : Pattern{});
    mismatch_ = CheckOnHost(spans.each[0]);
    mismatch_.Add(
        pattern != nullptr
            ? CheckOnHost(spans.each[1])
            : CompareOnHost(buffer_.data, std::get<const Buffer*>(expected_)->data, size_));
    mismatch_.Add(CheckOnHost(spans.each[2]));
    return absl::OkStatus();
  }

  absl::Status CheckOnDevice() {
    if (const Pattern* pattern = std::get_if<Pattern>(&expected_)) {
      seen_by_ = Path::kKernel;
      ASSIGN_OR_RETURN(mismatch_, inspector_.Check(SpansOf(buffer_, *pattern)));
      if (mismatch_.wrong_bytes > 0 || buffer_.size > kSmallBytes) return absl::OkStatus();
    }
    seen_by_ = Path::kCopy;
    for (int64_t offset = begin_; offset < end_; offset += Inspector::kWindowBytes) {
      const std::vector<uint8_t> expected = ExpectedFrom(offset, Inspector::kWindowBytes);
      std::vector<uint8_t> found = expected;
      RETURN_IF_ERROR(inspector_.Read(Path::kCopy, buffer_.data + offset, found));
      const Mismatch here = CompareOnHost(found.data(), expected.data(), found.size());
      if (here.wrong_bytes == 0) continue;
      mismatch_.Add({here.wrong_bytes, buffer_.data + offset + (here.first - found.data())});
      // A fault that comes and goes may not show twice, so keep what was seen.
      if (window_.found.empty()) window_ = {offset, found, expected};
    }
    return absl::OkStatus();
  }

  absl::Status Read(Path path, std::vector<uint8_t>& bytes) {
    bytes = window_.expected;
    if (!OnHost(buffer_.memory)) return inspector_.Read(path, buffer_.data + window_.offset, bytes);
    std::memcpy(bytes.data(), buffer_.data + window_.offset, bytes.size());
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Damage> Examine(int64_t first) {
    if (window_.found.empty()) {
      window_.offset = std::max(begin_, first - kEvidenceBefore);
      window_.expected = ExpectedFrom(window_.offset, kEvidenceBytes);
      RETURN_IF_ERROR(Read(seen_by_, window_.found));
    }
    window_.before.resize(window_.found.size());
    WriteBackground(window_.offset, window_.before);
    v1::Damage damage = Describe(window_, size_);
    ASSIGN_OR_RETURN(*damage.mutable_second_path(), SecondOpinion());
    return damage;
  }

  absl::StatusOr<const char*> SecondOpinion() {
    RETURN_IF_ERROR(Synchronize(buffer_.gpu));
    std::vector<uint8_t> same_path;
    std::vector<uint8_t> other_path;
    RETURN_IF_ERROR(Read(seen_by_, same_path));
    RETURN_IF_ERROR(Read(seen_by_ == Path::kCopy ? Path::kKernel : Path::kCopy, other_path));
    if (same_path == window_.expected) {
      return "right after a device synchronise: it arrived late, or was misread once";
    }
    if (OnHost(buffer_.memory))
      return "still wrong after a device synchronise: the write to the host failed";
    if (other_path != window_.expected)
      return "a kernel and a copy both read it wrong: the write to the device failed";
    return seen_by_ == Path::kCopy ? "a kernel reads it right: the copy back to the host failed"
                                   : "a copy reads it right: kernels see other data";
  }

  const Buffer& buffer_;
  const Expected& expected_;
  Inspector& inspector_;
  const int64_t size_, begin_, end_;
  Mismatch mismatch_;
  Path seen_by_ = Path::kCopy;
  Window window_;
};

}  // namespace

absl::Status Compare(const Buffer& buffer, const Expected& expected, Inspector& inspector,
                     const Locator& locate, Site site) {
  CountCheck();
  return Comparison(buffer, expected, inspector).Run(locate, site);
}

}  // namespace hipvet
