#include "server/hip/rocm_search.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/temp_dir.h"

namespace hipvet {
namespace {

class Search : public testing::Test {
 protected:
  std::string Find(RocmSearch search = {}) {
    search.root = root.path();
    tried.clear();
    return FindHipRuntime(search, tried).value_or("none");
  }

  test::TempDir root;
  std::vector<std::string> tried;
};

TEST_F(Search, EachPlaceYieldsToTheOneBeforeIt) {
  const std::string distribution = root.Write("usr/lib/x86_64-linux-gnu/libamdhip64.so.6", "");
  EXPECT_EQ(Find(), distribution);
  root.Write("opt/rocm-7.2.0/lib/libamdhip64.so.7", "");
  const std::string newest = root.Write("opt/rocm-7.10.0/lib/libamdhip64.so.7", "");
  EXPECT_EQ(Find(), newest);
  const std::string chosen = root.Write("opt/rocm/lib/libamdhip64.so.6", "");
  EXPECT_EQ(Find(), chosen);
  const std::string module = root.Write("module/libamdhip64.so.6", "");
  RocmSearch search = {.library_path = "/nowhere::" + root / "module"};
  EXPECT_EQ(Find(search), module);
  const std::string variable = root.Write("variable/lib/libamdhip64.so.6", "");
  search.rocm_path_variable = root / "variable";
  EXPECT_EQ(Find(search), variable);
  const std::string flag = root.Write("flag/lib64/libamdhip64.so.6", "");
  search.rocm_path = root / "flag";
  EXPECT_EQ(Find(search), flag);
}

TEST_F(Search, TheFlagNeverFallsBackToAnotherInstallation) {
  root.Write("opt/rocm/lib/libamdhip64.so.6", "");
  EXPECT_EQ(Find({.rocm_path = root / "empty"}), "none");
  EXPECT_THAT(tried, testing::Each(testing::StartsWith(root / "empty/lib")));
  EXPECT_EQ(tried.size(), 3);
}

TEST_F(Search, TakesTheHighestSonameAndItsOwnCompiler) {
  for (const char* suffix : {"", ".6", ".6.4.60403", ".7", ".7.1.0.bak"}) {
    root.Write(std::string("usr/lib/x86_64-linux-gnu/libamdhip64.so") + suffix, "");
  }
  const std::string runtime = Find();
  EXPECT_EQ(runtime, root / "usr/lib/x86_64-linux-gnu/libamdhip64.so.7");
  EXPECT_EQ(HipRtcBeside(runtime), root / "usr/lib/x86_64-linux-gnu/libhiprtc.so.7");
  EXPECT_EQ(HeadersBeside(runtime), root / "usr/include");
  EXPECT_EQ(HeadersBeside("/opt/rocm/lib/libamdhip64.so.6"), "/opt/rocm/include");
}

}  // namespace
}  // namespace hipvet
