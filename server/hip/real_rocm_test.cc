// Against the real ROCm 6.3.3, which loads and compiles without a GPU.
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/hip/api.h"
#include "server/hip/kernel_compiler.h"
#include "server/hip/loader.h"
#include "tests/support/temp_dir.h"

namespace hipvet {
namespace {

namespace fs = std::filesystem;
using enum kernels::Program;
using ::testing::HasSubstr;

fs::path Rocm() { return std::getenv("HIPVET_TEST_ROCM"); }
fs::path Runtime() { return Rocm() / "lib/libamdhip64.so.6"; }

TEST(RealRocm, HasEverySymbol) {
  ASSERT_EQ(FillApi(Runtime()), absl::OkStatus());
#define EXPECT_PRESENT(result, name, parameters) EXPECT_TRUE((name) != nullptr) << #name;
  HIPVET_HIP_OPTIONAL_FUNCTIONS(EXPECT_PRESENT)
  HIPVET_HIP_COMPILER_FUNCTIONS(EXPECT_PRESENT)
  EXPECT_EQ(hipvetKernelImage, nullptr);
}

TEST(RealRocm, ALibraryThatLacksASymbolIsRefusedByName) {
  EXPECT_THAT(FillApi(Rocm() / "lib/libhsa-runtime64.so.1").message(), HasSubstr("has no hip"));
}

TEST(RealRocm, CompilesEveryKernelThatItCanForEachTarget) {
  const KernelCompiler compiler(Runtime(), "");
  for (const auto& [target, wave_size] : {std::pair("gfx90a", 64),
                                          {"gfx942:sramecc+:xnack-", 64},
                                          {"gfx1100", 32},
                                          {"gfx1201", 32}}) {
    std::map<kernels::Program, std::string> code;
    for (const kernels::Program program : {kCore, kGroups, kVotes}) {
      const absl::StatusOr<std::string> compiled = compiler.Compile(program, target, wave_size);
      ASSERT_EQ(compiled.status(), absl::OkStatus()) << target;
      code[program] = *compiled;
    }
#define EXPECT_KERNEL(name, program, ...)                                                      \
  EXPECT_TRUE(!code.contains(program) || code[program].find(#name ".kd") != std::string::npos) \
      << #name << " " << target;
    HIPVET_KERNELS(EXPECT_KERNEL)
  }
}

TEST(RealRocm, WhatItLacksCostsOnlyThatProgram) {
  const KernelCompiler compiler(Runtime(), "");
  for (const kernels::Program program : {kReduce, kScan, kAsyncCopy}) {
    const absl::Status status = compiler.Compile(program, "gfx942", 64).status();
    EXPECT_TRUE(absl::IsUnimplemented(status)) << status;
    EXPECT_THAT(status.message(), HasSubstr("HIP 7.1"));
  }
  const absl::Status refused = compiler.Compile(kNestedTiles, "gfx942", 64).status();
  EXPECT_TRUE(absl::IsInvalidArgument(refused));
  EXPECT_THAT(refused.message(), HasSubstr("nested_tiles.cu"));
}

// An installation of links to the real one, so that its files can be replaced.
class Cache : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(root / "lib");
    fs::create_symlink(Rocm() / "lib/libhiprtc.so.6", root / "lib/libhiprtc.so.6");
    root.Write("lib/libamd_comgr.so.2", "before");
    first = Compile();
  }
  std::string Compile(const std::string& target = "gfx942") {
    return compiler.Compile(kCore, target, 64).value();
  }
  std::vector<fs::path> Entries() const { return {fs::directory_iterator(root / "cache"), {}}; }

  test::TempDir root;
  KernelCompiler compiler{root / "lib/libamdhip64.so.6", root / "cache"};
  std::string first;
};

TEST_F(Cache, IsUsedUntilTheTargetOrTheCompilerChanges) {
  const auto written = fs::last_write_time(Entries().at(0));
  EXPECT_EQ(Compile(), first);
  EXPECT_EQ(fs::last_write_time(Entries().at(0)), written);
  Compile("gfx90a");
  EXPECT_EQ(Entries().size(), 2);
  root.Write("lib/libamd_comgr.so.2", "upgraded");
  Compile();
  EXPECT_EQ(Entries().size(), 3);
}

TEST_F(Cache, ATornEntryIsCompiledAgain) {
  fs::resize_file(Entries().at(0), first.size() / 2);
  EXPECT_EQ(Compile().size(), first.size());
}

TEST(RealRocm, AnotherInstallationsHipRtcIsNeverUsed) {
  const test::TempDir root;
  const KernelCompiler compiler(root / "lib/libamdhip64.so.6", "");
  EXPECT_TRUE(absl::IsFailedPrecondition(compiler.Compile(kVotes, "gfx942", 64).status()));
}

}  // namespace
}  // namespace hipvet
