#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/setup.h"
#include "client/report/safe_text.h"
#include "client/store/store.h"
#include "common/status_macros.h"

namespace hipvet {

absl::StatusOr<int> ForgetCommand(const Options& options) {
  ASSIGN_OR_RETURN(const Store store, StoreOf(options));
  // All are found first, so that a mistake in one forgets none.
  std::vector<std::string> ids;
  for (const std::string& name : options.runs) {
    ASSIGN_OR_RETURN(const std::string id, store.Resolve(name));
    const absl::StatusOr<v1::StoredRun> header = RunFile::ReadHeader(store.PathOf(id));
    if (header.ok() && !header->run().has_end_time() && header->run().local_flags().empty()) {
      return absl::FailedPreconditionError(
          absl::StrCat("the jobs of run ", id, " may still be running: attach or cancel it first"));
    }
    ids.push_back(id);
  }
  for (const std::string& id : ids) {
    RETURN_IF_ERROR(store.Forget(id));
    std::cout << "forgot " << SafeText(id) << "\n";
  }
  return 0;
}

}  // namespace hipvet
