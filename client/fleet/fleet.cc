#include "client/fleet/fleet.h"

#include "absl/strings/str_cat.h"
#include "client/analysis/analysis.h"
#include "client/fleet/record.h"
#include "client/fleet/trouble.h"

namespace hipvet {

void Fleet::Enter(Phase later) {
  if (later <= phase) return;
  phase = later;
  loop.Interrupt();
}

bool Fleet::Check(const absl::Status& status) {
  if (status.ok()) return true;
  error.Update(status);
  Enter(Phase::kAbandoning);
  return false;
}

void Fleet::Save(size_t position, const v1::HostRecord& record) {
  Check(file.Save(position, Summarize(record, file.run().id(), v1::VERDICT_UNSPECIFIED), record));
}

void Fleet::Settle(size_t position, v1::HostRecord& record) {
  v1::Verdict verdict = Judge(record);
  if (!file.header().retry_of().empty() && verdict != v1::VERDICT_NONCONFORMANT) {
    v1::HostRecord earlier;
    Check(file.Load(position, earlier, RunFile::Shelf::kEarlier));
    const bool changed =
        record.has_host() && !DescribeChange(earlier.host(), record.host()).empty();
    if (!changed && Judge(earlier) == v1::VERDICT_NONCONFORMANT) {
      google::protobuf::erase_if(*earlier.mutable_findings(), [](const v1::Finding& finding) {
        return finding.kind() == kind::kFailureStands;
      });
      *earlier.add_findings() = MakeFinding(
          kind::kFailureStands,
          absl::StrCat(
              "its earlier failure stands: ",
              verdict == v1::VERDICT_CONFORMANT
                  ? "it passed this time, but has not changed, so the fault is intermittent"
                  : "the retry was inconclusive"),
          v1::VERDICT_CONFORMANT);
      record = std::move(earlier);
      verdict = v1::VERDICT_NONCONFORMANT;
    }
  }
  Check(file.Save(position, Summarize(record, file.run().id(), verdict), record));
  Count(file.hosts()[position]);
  for (Observer* observer : options.observers) observer->OnSettled(position, record, verdict);
}

void Fleet::Count(const v1::StoredHost& host) {
  if (!host.failed()) return;
  failed.insert(host.identity().empty() ? host.name() : host.identity());
  const uint32_t limit = file.header().staging().max_failures();
  if (limit > 0 && failed.size() >= limit && stop_reason.empty()) {
    stop_reason = absl::StrCat("--max-failures ", limit, " was reached");
  }
}

v1::Verdict Fleet::Judge(const v1::HostRecord& record) const {
  return JudgeHost(file.run(), file.FindPlan(record.job().plan_hash()), record, options.waivers);
}

}  // namespace hipvet
