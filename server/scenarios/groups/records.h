// Group kernels only record what each thread saw. The host works out what it should have seen.
#ifndef HIPVET_SERVER_SCENARIOS_GROUPS_RECORDS_H_
#define HIPVET_SERVER_SCENARIOS_GROUPS_RECORDS_H_

#include "absl/strings/str_split.h"
#include "server/harness/scenario.h"  // IWYU pragma: export

namespace hipvet {

using kernels::Mix;
using kernels::ThreadValue;

// With a word of shared memory for each thread.
inline Grid WithWordEach(dim3 blocks, dim3 threads) {
  return {blocks, threads, Count(threads) * 4};
}

// `launch` queues the kernel on t.stream(). `fields` names each 32-bit word of a record.
template <typename Record>
absl::Status VerifyRecords(Trial& t, uint32_t threads, std::string_view fields,
                           absl::FunctionRef<absl::Status(Record*)> launch,
                           absl::FunctionRef<Record(uint32_t thread)> expected,
                           Site site = Site::current()) {
  ASSIGN_OR_RETURN(const Buffer records,
                   t.Filled(Memory::kDevice, threads * sizeof(Record), t.NewPattern()));
  ASSIGN_OR_RETURN(const Buffer model, t.Unfilled(Memory::kPageable, records.size));
  RETURN_IF_ERROR(launch(records.As<Record>()));
  for (uint32_t thread = 0; thread < threads; ++thread)
    model.As<Record>()[thread] = expected(thread);
  HIP_TRY(hipStreamSynchronize(t.stream()));
  return t.ExpectMatches(
      records, model,
      [&](size_t offset) {
        const std::vector<std::string_view> names = absl::StrSplit(fields, ' ');
        return absl::StrCat("thread=", offset / sizeof(Record),
                            " field=", names.at(offset % sizeof(Record) / 4));
      },
      site);
}

}  // namespace hipvet

#endif  // HIPVET_SERVER_SCENARIOS_GROUPS_RECORDS_H_
