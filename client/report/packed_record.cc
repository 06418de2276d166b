#include "client/report/packed_record.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/status_macros.h"
#include "common/text/text_file.h"

namespace hipvet {
namespace {

using Indices = std::vector<uint32_t>;

constexpr int64_t kWholeHost = -1;
// Far more than a job can have. It keeps `0-4000000000` from filling memory.
constexpr uint64_t kMaxOutcomes = 100'000'000;

int64_t GpuOf(const v1::Result& result) { return result.has_gpu() ? result.gpu() : kWholeHost; }

std::vector<int64_t> GpusOf(const google::protobuf::RepeatedField<uint32_t>& gpus) {
  if (gpus.empty()) return {kWholeHost};
  return {gpus.begin(), gpus.end()};
}

std::string Ranges(const Indices& sorted) {
  std::string text;
  for (size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    absl::StrAppend(&text, first == 0 ? "" : ",", sorted[first]);
    if (last > first) absl::StrAppend(&text, "-", sorted[last]);
  }
  return text;
}

absl::StatusOr<Indices> ParseRanges(std::string_view text, uint64_t limit) {
  Indices indices;
  for (const std::string_view range : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    const size_t dash = range.find('-');
    uint32_t first = 0;
    uint32_t last = 0;
    if (!absl::SimpleAtoi(range.substr(0, dash), &first) ||
        !absl::SimpleAtoi(range.substr(dash + 1), &last) || last < first ||
        indices.size() + (last - first) >= limit) {
      return absl::InvalidArgumentError(Quoted(range) + " is not a range of cases");
    }
    for (uint64_t index = first; index <= last; ++index) indices.push_back(index);
  }
  return indices;
}

void PackOutcomes(const v1::HostRecord& record, v1::PackedRecord& packed) {
  // First the cases of one GPU that have the same to say, then the GPUs that have the same cases.
  struct Batch {
    const v1::Result* result;
    int statement;
    Indices cases;
  };
  absl::flat_hash_map<std::tuple<int, uint32_t, std::string_view, std::string>, int> statements;
  absl::flat_hash_map<std::pair<int, int64_t>, Batch*> places;
  std::deque<Batch> batches;
  for (const v1::Result& result : record.results()) {
    std::string evidence = result.has_evidence() ? result.evidence().SerializeAsString() : "";
    const int statement =
        statements
            .try_emplace({result.outcome(), result.attempt(), result.reason(), std::move(evidence)},
                         statements.size())
            .first->second;
    Batch*& batch = places[{statement, GpuOf(result)}];
    if (batch == nullptr) batch = &batches.emplace_back(&result, statement);
    batch->cases.insert(batch->cases.end(), result.cases().begin(), result.cases().end());
  }

  absl::flat_hash_map<std::tuple<int, bool, Indices>, v1::PackedRecord::Outcomes*> shared;
  for (Batch& batch : batches) {
    const v1::Result& result = *batch.result;
    if (!std::ranges::is_sorted(batch.cases)) std::ranges::sort(batch.cases);
    auto& [key, outcomes] =
        *shared.try_emplace({batch.statement, result.has_gpu(), std::move(batch.cases)}).first;
    if (outcomes == nullptr) {
      outcomes = packed.add_outcomes();
      outcomes->set_outcome(result.outcome());
      outcomes->set_cases(Ranges(std::get<Indices>(key)));
      outcomes->set_attempt(result.attempt());
      outcomes->set_reason(result.reason());
      if (result.has_evidence()) *outcomes->mutable_evidence() = result.evidence();
    }
    if (result.has_gpu()) outcomes->add_gpus(result.gpu());
  }
}

void PackObservations(const v1::HostRecord& record, v1::PackedRecord& packed) {
  absl::flat_hash_map<
      std::tuple<uint32_t, uint32_t, std::string_view, std::string_view, bool, bool>,
      v1::PackedRecord::Series*>
      places;
  for (const v1::Result& result : record.results()) {
    for (const v1::Observation& seen : result.observations()) {
      for (const uint32_t index : result.cases()) {
        auto*& series = places[{index, result.attempt(), seen.name(), seen.unit(),
                                seen.has_number(), result.has_gpu()}];
        if (series == nullptr || !result.has_gpu()) {
          series = packed.add_observations();
          series->set_case_index(index);
          series->set_name(seen.name());
          series->set_unit(seen.unit());
          series->set_better(seen.better());
          series->set_attempt(result.attempt());
        }
        if (result.has_gpu()) series->add_gpus(result.gpu());
        if (seen.has_number()) {
          series->add_numbers(seen.number());
          series->add_spreads(seen.spread());
        } else {
          series->add_texts(seen.text());
        }
      }
    }
  }
}

// By case, attempt and GPU. A case with observations has a result of its own.
using Observed = absl::flat_hash_map<std::tuple<uint32_t, uint32_t, int64_t>, v1::Result*>;

absl::Status UnpackOutcomes(const v1::PackedRecord& packed, v1::HostRecord& record,
                            Observed& observed) {
  absl::flat_hash_set<uint32_t> has_series;
  for (const auto& series : packed.observations()) has_series.insert(series.case_index());
  uint64_t room = kMaxOutcomes;
  for (const v1::PackedRecord::Outcomes& outcomes : packed.outcomes()) {
    const std::vector<int64_t> gpus = GpusOf(outcomes.gpus());
    ASSIGN_OR_RETURN(Indices cases, ParseRanges(outcomes.cases(), room / gpus.size()));
    room -= cases.size() * gpus.size();
    const auto alone =
        std::ranges::stable_partition(cases, [&](uint32_t i) { return !has_series.contains(i); });
    for (const int64_t gpu : gpus) {
      const auto add_result = [&](Indices::iterator first, Indices::iterator end) {
        v1::Result* result = record.add_results();
        result->mutable_cases()->Add(first, end);
        if (gpu != kWholeHost) result->set_gpu(gpu);
        result->set_attempt(outcomes.attempt());
        result->set_outcome(outcomes.outcome());
        if (!outcomes.reason().empty()) result->set_reason(outcomes.reason());
        if (outcomes.has_evidence()) *result->mutable_evidence() = outcomes.evidence();
        return result;
      };
      if (alone.begin() != cases.begin()) add_result(cases.begin(), alone.begin());
      for (auto one = alone.begin(); one != alone.end(); ++one) {
        observed[{*one, outcomes.attempt(), gpu}] = add_result(one, one + 1);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status UnpackSeries(const v1::PackedRecord::Series& series, const Observed& observed) {
  const std::vector<int64_t> gpus = GpusOf(series.gpus());
  const int count = static_cast<int>(gpus.size());
  const bool numeric = series.numbers_size() == count && series.spreads_size() == count;
  for (int i = 0; i < count; ++i) {
    const auto result = observed.find({series.case_index(), series.attempt(), gpus[i]});
    if (result == observed.end() || (!numeric && series.texts_size() != count)) {
      return absl::InvalidArgumentError(
          absl::StrCat("observation ", Quoted(series.name()), " does not match the outcomes"));
    }
    v1::Observation& seen = *result->second->add_observations();
    seen.set_name(series.name());
    seen.set_unit(series.unit());
    seen.set_better(series.better());
    if (numeric) {
      seen.set_number(series.numbers(i));
      seen.set_spread(series.spreads(i));
    } else {
      seen.set_text(series.texts(i));
    }
  }
  return absl::OkStatus();
}

}  // namespace

void Pack(const v1::HostRecord& record, v1::PackedRecord& packed) {
  if (record.has_job()) *packed.mutable_job() = record.job();
  if (record.has_host()) *packed.mutable_host() = record.host();
  *packed.mutable_gpus_after() = record.gpus_after();
  *packed.mutable_findings() = record.findings();
  packed.set_planned(record.planned());
  PackOutcomes(record, packed);
  PackObservations(record, packed);
}

absl::Status Unpack(v1::PackedRecord& packed, v1::HostRecord& record) {
  if (packed.has_job()) record.mutable_job()->Swap(packed.mutable_job());
  if (packed.has_host()) record.mutable_host()->Swap(packed.mutable_host());
  record.mutable_gpus_after()->Swap(packed.mutable_gpus_after());
  record.mutable_findings()->Swap(packed.mutable_findings());
  record.set_planned(packed.planned());
  Observed observed;
  RETURN_IF_ERROR(UnpackOutcomes(packed, record, observed));
  for (const auto& series : packed.observations()) RETURN_IF_ERROR(UnpackSeries(series, observed));
  return absl::OkStatus();
}

}  // namespace hipvet
