// Hosts whose runtime does not start.

#include <cstdlib>

#include "gmock/gmock.h"
#include "server/host/fake_machine.h"

namespace hipvet::host {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Failure = v1::StartFailure;

Failure FailureAt(Failure::Stage stage, int code = 0, const std::string& message = "its words") {
  Failure failure;
  failure.set_stage(stage);
  failure.set_hip_error(code);
  failure.set_message(message);
  failure.add_paths_tried("/opt/rocm/lib/libamdhip64.so.7");
  failure.add_paths_tried("libcuda.so.1");
  return failure;
}

Failure NoDevice() { return FailureAt(Failure::STAGE_INITIALIZE, 100); }

class Diagnosis : public testing::Test {
 protected:
  std::string Of(const Failure& failure) const { return Of(fake_.Probe().facts(), failure); }
  static std::string Of(const v1::HostFacts& facts, const Failure& failure) {
    return Lines(Assess(facts, failure, 0)).at(0);
  }

  FakeMachine fake_;
};

TEST_F(Diagnosis, NoHardwareSaysWhatWasLookedFor) {
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_NOT_FOUND)),
              AllOf(StartsWith("inconclusive no_gpu"), HasSubstr("2 devices on the PCI bus"),
                    HasSubstr("/opt/rocm/lib/libamdhip64.so.7, libcuda.so.1")));
  EXPECT_THAT(
      Lines(Assess(fake_.Probe().facts(), NoDevice(), 8)),
      ElementsAre(StartsWith("inconclusive no_gpu"), StartsWith("nonconformant gpu_count")));
  fake_.AddMi300(0, 1, "vfio-pci");
  EXPECT_THAT(Of(NoDevice()),
              AllOf(StartsWith("inconclusive no_gpu"), HasSubstr("passed through")));
}

TEST_F(Diagnosis, ModuleNotLoadedOrServingNothing) {
  fake_.AddMi300(0, 1, "");
  EXPECT_THAT(Of(NoDevice()),
              AllOf(StartsWith("nonconformant driver_not_loaded"), HasSubstr("modprobe amdgpu")));
  fake_.Write("sys/module/amdgpu/version", "6.10.5");
  EXPECT_THAT(Of(NoDevice()), StartsWith("nonconformant gpu_missing"));
}

TEST_F(Diagnosis, NouveauIsNotTheDriver) {
  fake_.Add({"0000:85:00.0", "0x10de", "0x2684", "0x030000", "nouveau"});
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_NOT_FOUND)), HasSubstr("modprobe nvidia"));
}

TEST_F(Diagnosis, NoAccessNamesTheFileAndItsGroup) {
  fake_.AddMi300(0);
  const auto deny = [](v1::DeviceFile& file) {
    file.set_access(v1::DeviceFile::ACCESS_DENIED);
    file.set_group("render");
  };
  v1::HostFacts facts = fake_.Probe().facts();
  deny(*facts.mutable_adapters(0)->mutable_files(0));
  EXPECT_THAT(Of(facts, NoDevice()), AllOf(StartsWith("inconclusive no_access"),
                                           HasSubstr("/dev/dri/renderD128"), HasSubstr("render,")));
  deny(*facts.mutable_drivers(0)->mutable_files(0));
  // Some releases abort without it.
  EXPECT_THAT(Of(facts, FailureAt(Failure::STAGE_ABORTED)),
              AllOf(StartsWith("inconclusive no_access"), HasSubstr("/dev/kfd")));
  fake_.EnterContainer();
  fake_.Remove("dev/kfd");
  EXPECT_EQ(Of(NoDevice()), "inconclusive no_access: this container has no /dev/kfd; pass it in");
}

TEST_F(Diagnosis, ADeviceFileThatOutlivedItsModuleIsNoFaultOfTheHost) {
  fake_.AddH100(0);
  const Failure unknown = FailureAt(Failure::STAGE_INITIALIZE, 999);
  for (const std::string stale : {"", "\n509 nvidia-uvm", "\n510 nvidia-uvm"}) {
    fake_.Write("proc/devices", "Character devices:\n195 nvidia" + stale);
    EXPECT_THAT(Of(unknown), AllOf(StartsWith("inconclusive no_access: /dev/nvidia-uvm"),
                                   HasSubstr("nvidia-modprobe")));
  }
  fake_.Write("proc/devices", "Character devices:\n  0 nvidia-uvm\n195 nvidia");
  EXPECT_THAT(Of(unknown), StartsWith("nonconformant runtime_failed"));
}

TEST_F(Diagnosis, MissingLibraryListsThePaths) {
  fake_.AddMi300(0);
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_NOT_FOUND)),
              AllOf(StartsWith("nonconformant runtime_missing"), HasSubstr("libamdhip64.so.7")));
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_LOAD, 0, "libdrm.so.2: cannot open")),
              AllOf(StartsWith("nonconformant runtime_unloadable"), HasSubstr("libdrm.so.2")));
  fake_.EnterContainer();
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_NOT_FOUND)), StartsWith("inconclusive runtime_missing"));
}

TEST_F(Diagnosis, VersionsAndFabricManager) {
  fake_.AddH100(0);
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_INITIALIZE, 802)),
              StartsWith("nonconformant fabric_not_ready"));
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_INITIALIZE, 803)),
              StartsWith("nonconformant driver_mismatch"));
  fake_.Write("nvml/init", "18");
  EXPECT_THAT(Of(NoDevice()),
              AllOf(StartsWith("nonconformant driver_mismatch"), HasSubstr("(580.65.06)")));
}

TEST_F(Diagnosis, MasksExplainOnlyAnEmptyList) {
  fake_.AddMi300(0);
  EXPECT_THAT(Of(NoDevice()), StartsWith("nonconformant runtime_failed"));
  setenv("ROCR_VISIBLE_DEVICES", "3", 1);
  setenv("HIP_VISIBLE_DEVICES", "3", 1);
  EXPECT_THAT(Of(NoDevice()), StartsWith("inconclusive gpus_masked: every GPU is masked by "
                                         "ROCR_VISIBLE_DEVICES=3 HIP_VISIBLE_DEVICES=3"));
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_ABORTED)), StartsWith("nonconformant runtime_aborted"));
}

TEST_F(Diagnosis, AnAbortIsOneLineThatKeepsTheLastOutput) {
  std::string output = "killed by SIGABRT\n";
  for (int i = 0; i < 500; ++i) output += "é€";
  const Failure failure = FailureAt(Failure::STAGE_ABORTED, 0, output + "\nassertion failed\n");
  EXPECT_THAT(Of(failure), StartsWith("inconclusive runtime_aborted"));
  EXPECT_THAT(Of({}, failure), StartsWith("inconclusive runtime_aborted"));
  fake_.AddMi300(0);
  EXPECT_THAT(Of(failure), AllOf(StartsWith("nonconformant runtime_aborted"), HasSubstr("SIGABRT"),
                                 HasSubstr("assertion failed"), Not(HasSubstr("\n"))));
  v1::Finding parsed;
  EXPECT_TRUE(parsed.ParseFromString(
      Assess(fake_.Probe().facts(), failure, 0).findings[0].SerializeAsString()));
}

TEST_F(Diagnosis, OneVendorsRuntimeSaysNothingOfTheOthersGpus) {
  fake_.AddH100(0);
  Failure failure = NoDevice();
  failure.set_platform(v1::PLATFORM_AMD);
  EXPECT_THAT(Of(failure), AllOf(StartsWith("inconclusive other_vendor"), HasSubstr("nvidia")));
}

TEST_F(Diagnosis, OurOwnMistakeIsNotTheHosts) {
  fake_.AddMi300(0);
  EXPECT_THAT(Of(FailureAt(Failure::STAGE_CONFIGURATION)),
              StartsWith("inconclusive configuration"));
}

}  // namespace
}  // namespace hipvet::host
