// Hosts whose runtime starts, from their files to their findings.

#include "server/host/assessment.h"

#include <algorithm>
#include <cstdlib>
#include <random>

#include "gmock/gmock.h"
#include "server/host/fake_machine.h"

namespace hipvet::host {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

class AmdHost : public testing::Test {
 protected:
  void AddGpus(int count, int partitions = 1) {
    for (int i = 0; i < count; ++i) gpus_.push_back(fake_.AddMi300(i, partitions));
  }
  Assessment With(int gpus, int partitions = 1, int expected = 0) const {
    return Assess(fake_.Probe().facts(), RuntimeOf(v1::PLATFORM_AMD, gpus, partitions), expected);
  }

  FakeMachine fake_;
  std::vector<std::string> gpus_;
};

TEST_F(AmdHost, HealthyEightHaveTheirFactsAndNoFinding) {
  AddGpus(8);
  const Assessment assessment = With(8, 1, 8);
  EXPECT_THAT(Lines(assessment), IsEmpty());
  EXPECT_EQ(assessment.host.driver(), "6.10.5");
  EXPECT_EQ(assessment.host.iommu(), "passthrough");
  EXPECT_EQ(assessment.host.boot_id(), "5f0c6f0e-52a1-4c0f-9d57-0f3c1f6f8a11");
  ASSERT_EQ(assessment.host.gpus_size(), 8);
  const v1::Gpu& gpu = assessment.host.gpus(2);
  EXPECT_EQ(gpu.pci_address(), "0000:a5:00.0");
  EXPECT_EQ(gpu.uuid(), "GPU-ab54a98ceb1f0ad5");
  EXPECT_EQ(gpu.model(), "AMD Instinct MI300X OAM");
  EXPECT_EQ(gpu.architecture(), "gfx942");
  EXPECT_EQ(gpu.firmware(), "113-M3000100-102");
  EXPECT_EQ(gpu.engine_firmware(), "mec=0xa5 sdma=0x13");
  EXPECT_EQ(gpu.partition(), "SPX/NPS1");
  EXPECT_EQ(gpu.pcie().generation(), 5);
  EXPECT_EQ(gpu.pcie().width(), 16);
  EXPECT_EQ(gpu.fabric_links(), 7);
  EXPECT_TRUE(gpu.errors().has_uncorrectable());
}

TEST_F(AmdHost, MissingFilesAreUnknownAndTheInTreeDriverIsTheKernels) {
  AddGpus(1);
  for (const char* file : {"ras", "xgmi_num_links", "pcie_replay_count", "iommu_group"}) {
    fake_.Remove(gpus_[0] + file);
  }
  fake_.Remove("sys/module/amdgpu/version");
  const Assessment assessment = With(1);
  EXPECT_THAT(Lines(assessment), IsEmpty());
  EXPECT_EQ(assessment.host.driver(), assessment.host.kernel());
  EXPECT_EQ(assessment.host.iommu(), "off");
  EXPECT_EQ(assessment.host.gpus(0).errors().ByteSizeLong(), 0);
  EXPECT_FALSE(assessment.host.gpus(0).has_fabric_links());
}

TEST_F(AmdHost, PartitionsCountAsTheirGpuUnderEitherAddress) {
  AddGpus(2, 8);
  EXPECT_THAT(Lines(With(2, 8, 2)), IsEmpty());
  // Older releases give every partition function 0.
  v1::Runtime runtime = RuntimeOf(v1::PLATFORM_AMD, 2, 8);
  for (v1::Device& device : *runtime.mutable_devices()) {
    device.mutable_pci_address()->back() = '0';
  }
  EXPECT_THAT(Lines(Assess(fake_.Probe().facts(), runtime, 2)), IsEmpty());
  runtime.mutable_devices()->RemoveLast();
  EXPECT_THAT(Lines(Assess(fake_.Probe().facts(), runtime, 2)),
              ElementsAre(StartsWith("nonconformant gpu_missing: GPU 0000:95:00.0 has 8 partitions "
                                     "in the driver but 7 in the runtime")));
}

TEST_F(AmdHost, AGpuIsKnownByItsFirstPartitionWhateverTheNodesNumbers) {
  AddGpus(2, 8);  // The second has nodes 9 to 16.
  EXPECT_EQ(With(2, 8).host.gpus(1).uuid(), "GPU-ab54a98ceb1f0adb");
  fake_.Remove("sys/bus");
  EXPECT_THAT(Lines(With(2, 8, 2)), IsEmpty());
}

TEST_F(AmdHost, TheLinkIsTheOneThatLeavesThePackage) {
  AddGpus(1);
  // A Radeon, both of whose ports are ATI's, and an MI300A, which has none.
  fake_.Add({"0000:92:00.0", "0x8086", "0x352a", "0x060400", "pcieport"});
  const std::string upstream =
      fake_.Add({"0000:93:00.0", "0x1002", "0x1478", "0x060400", "pcieport", "0000:92:00.0/"});
  const std::string above = "0000:92:00.0/0000:93:00.0/";
  fake_.Add({"0000:94:00.0", "0x1002", "0x1479", "0x060400", "pcieport", above});
  fake_.Add({"0000:95:00.0", "0x1002", "0x744c", "0x030000", "amdgpu", above + "0000:94:00.0/"});
  fake_.Add({"0000:a4:00.0", "0x1022", "0x14fc", "0x060400", "pcieport"});
  const std::string direct =
      fake_.Add({"0000:a5:00.0", "0x1002", "0x74a0", "0x120000", "amdgpu", "0000:a4:00.0/"});
  fake_.Write(gpus_[0] + "../../current_link_width", "8");
  fake_.Write(upstream + "current_link_width", "4");
  fake_.Write(direct + "current_link_width", "2");
  const v1::Host host = With(3).host;
  EXPECT_EQ(host.gpus(0).pcie().width(), 8);
  EXPECT_EQ(host.gpus(1).pcie().width(), 4);
  EXPECT_EQ(host.gpus(2).pcie().width(), 2);
}

TEST_F(AmdHost, EachGpuMustReachTheDriverAndTheRuntime) {
  AddGpus(2);
  fake_.AddMi300(2, 1, "");
  EXPECT_THAT(Lines(With(1)),
              ElementsAre(StartsWith("nonconformant gpu_missing: GPU 0000:95:00.0 is in the driver "
                                     "but not in the runtime"),
                          StartsWith("nonconformant gpu_missing: GPU 0000:a5:00.0 is on the PCI "
                                     "bus but not in the compute driver")));
}

TEST_F(AmdHost, AGpuThatLeftTheBusShowsOnlyInTheCount) {
  AddGpus(7);
  EXPECT_THAT(Lines(With(7)), IsEmpty());
  EXPECT_THAT(Lines(With(7, 1, 8)),
              ElementsAre("nonconformant gpu_count: this host should have 8 GPUs, but shows 7"));
}

TEST_F(AmdHost, GraphicsAndGpusOfVirtualMachinesAreNotMissed) {
  AddGpus(1);
  fake_.AddMi300(1, 1, "vfio-pci");
  fake_.Write(fake_.AddMi300(2, 1, "") + "sriov_numvfs", "8");
  fake_.Add({"0000:03:00.0", "0x1002", "0x515e", "0x030000"});
  fake_.Add({"0000:04:00.0", "0x10de", "0x1fb2", "0x030000", "nouveau"});
  // A processor's graphics, and a card too old for ROCm. KFD lists both.
  fake_.Add({"0000:05:00.0", "0x1002", "0x7f00", "0x030000", "amdgpu"});
  fake_.Add({"0000:05:00.2", "0x1022", "0x1649", "0x108000", "ccp"});
  fake_.AddKfdNode(0x500, 100306);
  fake_.Add({"0000:06:00.0", "0x1002", "0x6995", "0x030000", "amdgpu"});
  fake_.Add({"0000:06:00.1", "0x1002", "0xaae0", "0x040300", "snd_hda_intel"});
  fake_.AddKfdNode(0x600, 80003);
  fake_.Add({"0000:07:00.0", "0x1002", "0x6611", "0x030000", "amdgpu"});
  EXPECT_THAT(Lines(With(1, 1, 1)), IsEmpty());
}

TEST_F(AmdHost, AMaskExplainsOnlyWhatItHides) {
  AddGpus(3);
  setenv("ROCR_VISIBLE_DEVICES", "0,1", 1);
  EXPECT_THAT(Lines(With(2)), ElementsAre("conformant gpu_hidden: GPU 0000:a5:00.0 is not tested: "
                                          "it is masked by ROCR_VISIBLE_DEVICES=0,1"));
  EXPECT_THAT(Lines(With(2, 1, 3)), ElementsAre(StartsWith("conformant gpu_hidden"),
                                                StartsWith("inconclusive gpu_count")));
  for (const char* mask : {"0,1,2", "0", ""}) {
    setenv("ROCR_VISIBLE_DEVICES", mask, 1);
    EXPECT_THAT(Lines(With(2)), ElementsAre(StartsWith("inconclusive gpu_hidden"))) << mask;
  }
}

TEST_F(AmdHost, AContainerMayHaveOnlySomeGpus) {
  AddGpus(2);
  fake_.Remove("dev/dri/renderD129");
  EXPECT_THAT(Lines(With(1)), ElementsAre(StartsWith("inconclusive gpu_hidden")));
  fake_.EnterContainer();
  fake_.Remove("sys/class/kfd/kfd/topology/nodes/2/properties");
  EXPECT_THAT(Lines(With(1)), ElementsAre(StartsWith("conformant gpu_hidden: GPU 0000:95:00.0")));
}

TEST_F(AmdHost, GpusThatTheBusDoesNotShowAreNoFault) {
  EXPECT_THAT(Lines(With(2, 1, 2)), IsEmpty());
  fake_.AddKfdNode(0x8500, 90402);
  fake_.Remove("dev");
  const Assessment emulated = With(1, 1, 1);
  EXPECT_THAT(Lines(emulated), IsEmpty());
  EXPECT_EQ(emulated.host.gpus(0).model(), "as the runtime calls it");
  fake_.Remove("sys/class");
  fake_.AddMi300(5);
  EXPECT_THAT(Lines(With(1, 1, 1)), IsEmpty());
  EXPECT_THAT(Lines(Assess({}, RuntimeOf(v1::PLATFORM_AMD, 2, 4), 2)), IsEmpty());
}

TEST_F(AmdHost, OldErrorsBadPagesAndPoorLinksAreNotes) {
  AddGpus(5);
  fake_.Write(gpus_[0] + "ras/aca_umc", "ue: 2\nce: 9\nde: 1");
  fake_.Write(gpus_[0] + "ras/umc_err_count", "ue: 2\nce: 9\nde: 1");
  fake_.Write(gpus_[0] + "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R");
  fake_.Write(gpus_[1] + "ras/gpu_vram_bad_pages", "0x00000002 : 0x00001000 : P");
  fake_.Write(gpus_[2] + "../../current_link_width", "8");
  fake_.Write(gpus_[3] + "xgmi_num_links", "00 01 00 01 01 01 01 01 ");
  // Slow while idle, in a slot of eight lanes.
  fake_.Write(gpus_[4] + "../../current_link_speed", "2.5 GT/s PCIe");
  fake_.Write(gpus_[4] + "../../current_link_width", "8");
  fake_.Write(gpus_[4] + "../../../max_link_width", "8");
  EXPECT_THAT(
      Lines(With(5)),
      ElementsAre("conformant old_errors: GPU 0000:85:00.0 has uncorrectable errors from before: 3",
                  StartsWith("conformant bad_pages: GPU 0000:95:00.0"),
                  StartsWith("conformant link_narrowed: GPU 0000:a5:00.0 has a PCIe link of x8"),
                  "conformant link_missing: GPU 0000:b5:00.0 has 6 of 7 xGMI links up"));
}

TEST_F(AmdHost, OnlyANewUncorrectableErrorFailsAGpu) {
  AddGpus(4);
  fake_.Write(gpus_[2] + "ras/aca_umc", "Query currently inaccessible");
  Machine machine = fake_.Probe();
  const v1::Host host = Assess(machine.facts(), RuntimeOf(v1::PLATFORM_AMD, 4), 0).host;
  EXPECT_THAT(Lines(AssessAftermath(host, machine.ReadAftermath())), IsEmpty());
  fake_.Write(gpus_[0] + "ras/gfx_err_count", "ue: 1\nce: 0");
  fake_.Write(gpus_[1] + "ras/aca_umc", "ue: 0\nce: 4\nde: 0");
  fake_.Write(gpus_[2] + "ras/aca_umc", "ue: 5\nce: 0\nde: 0");
  fake_.Write(gpus_[3] + "ras/aca_umc", "Query currently inaccessible");
  const Assessment after = AssessAftermath(host, machine.ReadAftermath());
  EXPECT_THAT(Lines(after), ElementsAre(StartsWith("nonconformant new_errors: GPU 0000:85:00.0"),
                                        StartsWith("conformant corrected_errors: GPU 0000:95"),
                                        StartsWith("conformant errors_unknown: GPU 0000:b5")));
  EXPECT_EQ(after.host.gpus(1).errors().correctable(), 4);
  EXPECT_FALSE(after.host.gpus(3).errors().has_uncorrectable());
}

TEST_F(AmdHost, GarbageInAnyFileGivesValidFacts) {
  AddGpus(1);
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(fake_.root())) {
    if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(fake_.root()));
  }
  std::ranges::sort(files);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  for (int round = 0; round < 300; ++round) {
    const std::string& file = files[random() % files.size()];
    const std::string sound = ReadText(fake_.root() / file);
    std::string damaged = sound.substr(0, random() % (sound.size() + 1));
    while (random() % 4 != 0) {
      damaged.insert(random() % (damaged.size() + 1), 1, static_cast<char>(random()));
    }
    fake_.Write(file, damaged);
    v1::Host parsed;
    EXPECT_TRUE(parsed.ParseFromString(With(1).host.SerializeAsString())) << file;
    fake_.Write(file, sound);
  }
}

class NvidiaHost : public testing::Test {
 protected:
  NvidiaHost() {
    for (int i = 0; i < 2; ++i) fake_.AddH100(i);
    fake_.Add({"0000:07:00.0", "0x10de", "0x22a3", "0x068000", "nvidia-nvswitch"});
  }
  Assessment With(int gpus) const {
    return Assess(fake_.Probe().facts(), RuntimeOf(v1::PLATFORM_NVIDIA, gpus), 0);
  }

  FakeMachine fake_;
};

TEST_F(NvidiaHost, CallsThatFailLeaveFactsUnknown) {
  const Assessment assessment = With(2);
  EXPECT_THAT(Lines(assessment), IsEmpty());
  EXPECT_EQ(assessment.host.driver(), "580.65.06");
  ASSERT_EQ(assessment.host.gpus_size(), 2);
  EXPECT_EQ(assessment.host.gpus(1).uuid(), "GPU-1");
  EXPECT_EQ(assessment.host.gpus(1).model(), "NVIDIA H100");
  EXPECT_EQ(assessment.host.gpus(1).firmware(), "96.00.99.00.01");
  EXPECT_FALSE(assessment.host.gpus(1).errors().has_uncorrectable());
}

TEST_F(NvidiaHost, ASandboxNeedsOnlyNvml) {
  fake_.Remove("sys");
  fake_.Remove("proc");
  fake_.Write("nvml/width0", "16");
  const Assessment assessment = With(2);
  EXPECT_THAT(Lines(assessment), IsEmpty());
  EXPECT_EQ(assessment.host.driver(), "580.95.05");
  EXPECT_EQ(assessment.host.gpus(0).pcie().width(), 16);
}

TEST_F(NvidiaHost, AGpuThatFellOffIsMissingUnlessItWasWithheld) {
  fake_.Write("nvml/count", "1");
  setenv("HIP_VISIBLE_DEVICES", "0", 1);
  EXPECT_THAT(Lines(With(1)), ElementsAre(StartsWith("nonconformant gpu_missing")));
  fake_.EnterContainer();
  EXPECT_THAT(Lines(With(1)), ElementsAre(StartsWith("nonconformant gpu_missing")));
  fake_.Remove("proc/driver/nvidia/gpus/0000:95:00.0");
  EXPECT_THAT(Lines(With(1)), ElementsAre(StartsWith("conformant gpu_hidden")));
}

TEST_F(NvidiaHost, ItsPassDoesNotCoverAnAmdAccelerator) {
  fake_.Add({"0000:04:00.0", "0x10de", "0x102d", "0x030200"});  // Too old for the driver.
  EXPECT_THAT(Lines(With(2)), IsEmpty());
  fake_.AddMi300(4);
  EXPECT_THAT(Lines(With(2)), ElementsAre(StartsWith("inconclusive other_vendor")));
}

TEST_F(NvidiaHost, MigHidesOtherGpus) {
  fake_.Write("nvml/mig0", "1");
  EXPECT_THAT(Lines(With(1)), ElementsAre(StartsWith("conformant gpu_hidden")));
}

TEST_F(NvidiaHost, LinksRowsAndErrors) {
  fake_.Write("nvml/links0", "1 1 0 1");
  fake_.Write("nvml/links1", "0 0 0 0");
  fake_.Write("nvml/remap_pending1", "1");
  fake_.Write("nvml/ecc1", "7 0");
  Machine machine = fake_.Probe();
  const Assessment before = Assess(machine.facts(), RuntimeOf(v1::PLATFORM_NVIDIA, 2), 0);
  EXPECT_THAT(Lines(before),
              ElementsAre("conformant link_missing: GPU 0000:85:00.0 has 3 of 4 NVLink links up",
                          StartsWith("conformant bad_pages: GPU 0000:95:00.0")));
  fake_.Write("nvml/ecc0", "0 3");
  fake_.Write("nvml/ecc1", "7 1");
  EXPECT_THAT(Lines(AssessAftermath(before.host, machine.ReadAftermath())),
              ElementsAre(StartsWith("nonconformant new_errors: GPU 0000:95:00.0")));
}

}  // namespace
}  // namespace hipvet::host
