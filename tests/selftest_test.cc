// The proof that hipvet catches what it claims to: every fault, through the installed programs.
#include "absl/strings/str_cat.h"
#include "common/catalog.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace hipvet::test {
namespace {

// In batches, so that none outlasts a test process's patience on a loaded machine.
constexpr int kBatch = 20;

TEST(Selftest, CatchesEveryFaultOnTheSimulator) {
  const TempDir state;
  const auto& faults = BuiltInCatalog().faults();
  ASSERT_GE(faults.size(), 60);
  // Those that need the standard suite go together, as its control run is slow.
  std::vector<std::vector<std::string>> batches(2);
  for (const v1::Fault& fault : faults) {
    if (batches.back().size() == kBatch) batches.emplace_back();
    (fault.suite() == v1::SUITE_QUICK ? batches.back() : batches.front())
        .emplace_back(fault.name());
  }
  for (const std::vector<std::string>& batch : batches) {
    Command command = {{"install/bin/hipvet", "selftest", "--runtime", "simulated",
                        "--simulated-gpus", "2", "--state-dir", state.path()}};
    command.arguments.insert(command.arguments.end(), batch.begin(), batch.end());
    const Finished finished = RunToEnd(command);
    EXPECT_EQ(finished.exit_code, 0) << finished;
    EXPECT_THAT(finished.out, testing::HasSubstr(absl::StrCat("Caught ", batch.size(), " of ",
                                                              batch.size(), " faults")));
  }
}

}  // namespace
}  // namespace hipvet::test
