// What hipvet-slurm decides, between a scripted hipvet and a scripted scontrol.

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace hipvet::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

// Takes its next exit code from the file `codes`.
constexpr std::string_view kHipvet = R"sh(
echo "$* masks=${CUDA_VISIBLE_DEVICES:-}${ROCR_VISIBLE_DEVICES:-}" >>runs
read -r code rest <codes
echo "$rest" >codes
[[ $code == hang ]] && trap '' TERM && exec sleep 1000
cat summary
exit "$code")sh";

constexpr std::string_view kScontrol = R"sh(
[[ -e slurm_is_down ]] && exit 1
if [[ $1 == show ]]; then
  echo "NodeName=$3 Arch=x86_64"
  [[ -s reason ]] && echo "   Reason=$(<reason)"
  exit 0
fi
echo "${*:2}" >>updates
if [[ $3 == State=DRAIN ]]; then echo "${4#Reason=} [root@10:00]" >reason; else rm reason; fi)sh";

class SlurmScript : public testing::Test {
 protected:
  SlurmScript() {
    std::filesystem::copy_file("deploy/slurm/hipvet-slurm", folder_ / "hipvet-slurm");
    Script("hipvet", kHipvet);
    Script("scontrol", kScontrol);
    Script("logger", "");
    folder_.Write("summary",
                  "Failures\n  FAIL   device/set_get (waived) on gpu7\n"
                  "  CRASH  memcpy/round_trip on gpu7\n");
    Configure("DRAIN=yes\nRESUME=yes");
  }

  void Script(std::string_view name, std::string_view body) const {
    std::filesystem::permissions(
        folder_.Write(name, absl::StrCat("#!/bin/bash\ncd \"${0%/*}\"\n", body, "\n")),
        std::filesystem::perms::owner_all);
  }

  std::string Settings(std::string_view lines) const {
    return absl::StrCat("SETTLE_TIME=0\n", lines, "\nPATH=", folder_ / "",
                        "\nSTATE_DIR=", folder_ / "state", "\n");
  }
  void Configure(std::string_view lines) const { folder_.Write("slurm.conf", Settings(lines)); }

  Finished HealthCheck(std::string_view codes, std::vector<std::string> environment = {}) const {
    folder_.Write("codes", absl::StrCat(codes, "\n"));
    environment.push_back("HIPVET_SLURM_CONFIG=" + folder_ / "slurm.conf");
    environment.emplace_back("SLURMD_NODENAME=gpu7");
    return RunToEnd({{folder_ / "hipvet-slurm"}, environment});
  }

  Finished Prolog(std::string_view codes, const std::string& gpus = "2,3",
                  const std::string& mask = "0,1") const {
    return HealthCheck(codes, {"SLURM_SCRIPT_CONTEXT=prolog_slurmd", "SLURM_JOB_GPUS=" + gpus,
                               "CUDA_VISIBLE_DEVICES=" + mask, "ROCR_VISIBLE_DEVICES=" + mask});
  }

  std::vector<std::string> Lines(std::string_view file) const {
    return absl::StrSplit(folder_.Read(file), '\n', absl::SkipEmpty());
  }

  TempDir folder_;
};

TEST_F(SlurmScript, AsShippedItOnlyReports) {
  std::filesystem::copy_file("deploy/slurm/slurm.conf", folder_ / "shipped");
  Configure(folder_.Read("shipped"));
  const Finished run = Prolog("1 1");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.err, AllOf(HasSubstr("memcpy/round_trip"), HasSubstr("DRAIN is off")));
  EXPECT_THAT(Lines("updates"), IsEmpty());
}

TEST_F(SlurmScript, DrainsOnAFailureThatTheSameRunConfirms) {
  EXPECT_EQ(HealthCheck("1 1").exit_code, 0);
  EXPECT_THAT(Lines("updates"),
              ElementsAre("NodeName=gpu7 State=DRAIN Reason=hipvet: crash memcpy/round_trip"));
  ASSERT_THAT(Lines("runs"), SizeIs(2));
  const auto without_timeout = [](const std::string& run) {
    return run.substr(0, run.find("--timeout"));
  };
  EXPECT_EQ(without_timeout(Lines("runs")[0]), without_timeout(Lines("runs")[1]));
}

TEST_F(SlurmScript, AFindingIsTheBetterReason) {
  folder_.Write("summary", "  FAIL  worker/start\nFindings\n  nonconformant  driver_not_loaded\n");
  HealthCheck("1 1");
  EXPECT_THAT(Lines("updates"), ElementsAre(testing::EndsWith("=hipvet: driver_not_loaded")));
}

TEST_F(SlurmScript, LeavesTheNodeAloneOnAnythingLess) {
  for (const char* codes : {"0", "2", "3", "127", "139", "1 0", "1 0", "1 2", "0", "1 3"}) {
    EXPECT_EQ(Prolog(codes).exit_code, 0) << codes;
  }
  EXPECT_THAT(Lines("updates"), IsEmpty());
}

TEST_F(SlurmScript, TheNextCheckConfirmsWhatThereWasNoTimeFor) {
  HealthCheck("1 3");
  HealthCheck("3");
  EXPECT_THAT(Lines("updates"), IsEmpty());
  HealthCheck("1");
  EXPECT_THAT(Lines("updates"), SizeIs(1));
}

TEST_F(SlurmScript, APrologTestsTheJobsGpusAndKeepsItOffABadNode) {
  EXPECT_EQ(Prolog("1 1", "").exit_code, 0);
  EXPECT_THAT(Lines("runs"), IsEmpty());
  EXPECT_EQ(Prolog("1 1").exit_code, 1);
  EXPECT_THAT(Lines("runs").at(0), AllOf(HasSubstr("--devices 2,3"), HasSubstr("--when-busy skip"),
                                         testing::EndsWith("masks=")));
  EXPECT_THAT(Lines("updates"), SizeIs(1));
}

TEST_F(SlurmScript, OnlyTheSameGpusConfirmOrClearAFailure) {
  Prolog("1 3", "2");
  Prolog("0", "5");
  EXPECT_EQ(Prolog("1 3", "4").exit_code, 0);
  EXPECT_EQ(Prolog("1 3", "2").exit_code, 1);
  HealthCheck("0");
  EXPECT_EQ(Prolog("1 3", "4").exit_code, 0);
}

TEST_F(SlurmScript, FindsTheGpusThatSlurmsNumbersMean) {
  Prolog("0", "1", "GPU-8932f937");
  Configure("GPUS=visible");
  Prolog("0");
  Configure("GPUS=85:00.0, 05:00.0,c5:00.0");
  Prolog("0", "0,2");
  HealthCheck("0");
  EXPECT_THAT(Prolog("0", "3").err, HasSubstr("does not list the job's GPU 3"));
  EXPECT_THAT(Lines("runs"),
              ElementsAre(HasSubstr("--devices GPU-8932f937 "), Not(HasSubstr("--devices")),
                          HasSubstr("--devices 85:00.0,c5:00.0 "),
                          HasSubstr("--devices 85:00.0,05:00.0,c5:00.0 ")));
}

TEST_F(SlurmScript, SoonAfterABootOnlyAPrologDrains) {
  Configure("DRAIN=yes\nSETTLE_TIME=9999999999");
  EXPECT_THAT(HealthCheck("1 1").err, HasSubstr("booted only"));
  EXPECT_THAT(Lines("updates"), IsEmpty());
  EXPECT_EQ(Prolog("1 1").exit_code, 1);
}

TEST_F(SlurmScript, AWaivedFailureDoesNotEndTheRun) {
  Configure("ARGUMENTS=--local --waivers w.yaml");
  HealthCheck("0");
  EXPECT_THAT(Lines("runs").at(0), AllOf(HasSubstr("--waivers w.yaml"), Not(HasSubstr("-fast"))));
}

TEST_F(SlurmScript, ResumesItsOwnDrainOnlyWhenToldAndAfterAWholePass) {
  HealthCheck("1 1");
  HealthCheck("3");
  Prolog("0");
  Configure("DRAIN=yes");
  HealthCheck("0");
  EXPECT_THAT(Lines("updates"), SizeIs(1));
  Configure("RESUME=yes");
  HealthCheck("0");
  EXPECT_THAT(Lines("updates"), ElementsAre(HasSubstr("DRAIN"), "NodeName=gpu7 State=RESUME"));
}

TEST_F(SlurmScript, NeverTouchesAnothersDrain) {
  folder_.Write("reason", "new fans [ops@09:00]");
  HealthCheck("1 1");
  HealthCheck("0");
  EXPECT_THAT(Lines("updates"), IsEmpty());
  // Nor one that took the place of its own, even in the same words.
  folder_.Write("reason", "");
  HealthCheck("1 1");
  folder_.Write("reason", "hipvet: crash memcpy/round_trip [ops@11:00]");
  HealthCheck("0");
  EXPECT_THAT(Lines("updates"), SizeIs(1));
}

TEST_F(SlurmScript, WithoutTheControllerAPrologStillKeepsTheJobOff) {
  folder_.Write("slurm_is_down", "");
  EXPECT_THAT(HealthCheck("1 1").err, HasSubstr("scontrol did not answer"));
  EXPECT_EQ(Prolog("1 1").exit_code, 1);
  EXPECT_THAT(Lines("updates"), IsEmpty());
}

TEST_F(SlurmScript, EndsARunThatIgnoresSignals) {
  Configure("DRAIN=yes\nTIME_LIMIT=15");
  const Finished run = Prolog("hang");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.err, HasSubstr("inconclusive"));
}

TEST_F(SlurmScript, BadSettingsAreNamedAndDrainNothing) {
  for (const char* line :
       {"DRAIN=maybe", "DRIAN=yes", "TIME_LIMIT=1", "TIME_LIMIT=$(id)", "SETTLE_TIME=5m"}) {
    Configure(line);
    const Finished run = Prolog("1 1");
    EXPECT_EQ(run.exit_code, 0) << line;
    EXPECT_THAT(run.err, HasSubstr("slurm.conf:")) << line;
  }
  EXPECT_THAT(Lines("runs"), IsEmpty());
}

TEST_F(SlurmScript, ReadsSettingsAsWindowsSavesThem) {
  std::string utf16 = "\xff\xfe";
  for (const char c : Settings("DRAIN = \"yes\" # At last. \r\n# A comment.\r")) utf16 += {c, '\0'};
  folder_.Write("slurm.conf", utf16);
  EXPECT_EQ(Prolog("1 1").exit_code, 1);
}

}  // namespace
}  // namespace hipvet::test
