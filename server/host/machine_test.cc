// Who uses a GPU, and what the kernel logged.

#include "server/host/machine.h"

#include <fstream>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "server/host/fake_machine.h"

namespace hipvet::host {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::vector<std::string> Lines(const v1::GpuUsers& users) {
  std::vector<std::string> lines;
  for (const v1::Gpu& gpu : users.gpus()) {
    for (const v1::Process& user : gpu.users()) {
      lines.push_back(absl::StrCat(gpu.pci_address(), " ", user.pid(), " ", user.name()));
    }
  }
  return lines;
}

// Above Linux's highest, so that none is a real process.
constexpr int kPid = 5'000'000;

class Users : public testing::Test {
 protected:
  // KFD gives a process a file for each GPU as soon as it opens /dev/kfd.
  void Hold(int pid, int node, uint64_t memory, bool queue) const {
    const std::string process = absl::StrCat("sys/class/kfd/kfd/proc/", pid);
    fake_.Write(absl::StrCat(process, "/vram_", 1000 + node), absl::StrCat(memory));
    if (queue) fake_.Write(process + "/queues/0/gpuid", absl::StrCat(1000 + node));
  }

  FakeMachine fake_;
};

TEST_F(Users, MemoryOrAQueueMakesAUserButAnOpenDeviceDoesNot) {
  for (int i = 0; i < 2; ++i) fake_.AddMi300(i);
  for (int i = 1; i <= 5; ++i) fake_.AddProcess(kPid + i, "a) b", 1);
  Hold(kPid + 1, 1, 1 << 30, false);
  Hold(kPid + 2, 2, 0, true);
  Hold(kPid + 3, 1, 0, false);
  Hold(kPid + 4, 1, 4096, false);
  Hold(kPid + 5, 1, -uint64_t{4096}, false);
  Machine machine = fake_.Probe();
  const v1::GpuUsers users = machine.UsersBeforeCases({});
  EXPECT_THAT(Lines(users), ElementsAre("0000:85:00.0 5000001 a) b", "0000:95:00.0 5000002 a) b"));
  v1::Host host = Assess(machine.facts(), RuntimeOf(v1::PLATFORM_AMD, 2), 0).host;
  AddUsers(users, host);
  EXPECT_EQ(host.gpus(1).users(0).pid(), kPid + 2);
}

TEST_F(Users, WorkersTheirChildrenAndTheDeadAreNotUsers) {
  fake_.AddMi300(0);
  fake_.AddProcess(kPid, "hipvet-worker", 1);
  fake_.AddProcess(kPid + 1, "exe", kPid);
  fake_.AddProcess(kPid + 2, "exe", 1);
  fake_.Link(absl::StrCat("proc/", kPid + 2, "/exe"), "/usr/lib/hipvet/bin/hipvet-worker");
  fake_.AddProcess(kPid + 3, "exiting", 1, /*flags=*/4);
  for (int i = 0; i <= 4; ++i) Hold(kPid + i, 1, 1 << 30, true);
  Machine machine = fake_.Probe();
  EXPECT_THAT(Lines(machine.UsersBeforeCases({})), IsEmpty());
  EXPECT_THAT(Lines(machine.UsersDuringCases({})), IsEmpty());
  fake_.AddProcess(kPid + 4, "train", 1);
  EXPECT_THAT(Lines(machine.UsersDuringCases({})), ElementsAre("0000:85:00.0 5000004 train"));
}

TEST_F(Users, APartitionStandsForItsGpu) {
  for (int i = 0; i < 2; ++i) fake_.AddMi300(i, 4);
  for (const int node : {2, 6}) {
    fake_.AddProcess(kPid + node, "train", 1);
    Hold(kPid + node, node, 0, true);
  }
  v1::ProbeCommand::Gpus asked;
  asked.add_pci_addresses("0000:85:00.3");
  EXPECT_THAT(Lines(fake_.Probe().UsersBeforeCases(asked)),
              ElementsAre("0000:85:00.3 5000002 train"));
}

TEST_F(Users, InAContainerANumberIsNotLentTheNameOfAStranger) {
  fake_.AddH100(0);
  fake_.EnterContainer();
  fake_.AddProcess(40, "sleep", 1);
  fake_.AddProcess(41, "train", 1);
  fake_.Link("proc/41/fd/9", "/dev/nvidia-uvm");
  fake_.Write("nvml/pids0", "40 41");
  EXPECT_THAT(
      Lines(fake_.Probe().UsersBeforeCases({})),
      ElementsAre("0000:85:00.0 40 a process outside this container", "0000:85:00.0 41 train"));
}

TEST_F(Users, InAContainerMemoryBetraysAnUnlistedUser) {
  for (int i = 0; i < 3; ++i) {
    fake_.AddH100(i);
    fake_.Write(absl::StrCat("nvml/used", i), i == 0 ? "4194304" : "900000000");
    fake_.Write(absl::StrCat("nvml/display", i), i == 1 ? "1" : "0");
  }
  EXPECT_THAT(Lines(fake_.Probe().UsersBeforeCases({})), IsEmpty());
  fake_.EnterContainer();
  EXPECT_THAT(Lines(fake_.Probe().UsersBeforeCases({})),
              ElementsAre("0000:a5:00.0 0 a process outside this container"));
}

TEST_F(Users, AnyNumberIsListed) {
  fake_.AddH100(0);
  std::string pids;
  for (int i = 0; i < 100; ++i) {
    fake_.AddProcess(kPid + i, "train", 1);
    absl::StrAppend(&pids, kPid + i, " ");
  }
  fake_.Write("nvml/pids0", pids);
  EXPECT_THAT(Lines(fake_.Probe().UsersBeforeCases({})), SizeIs(100));
}

TEST(KernelLog, KeepsTheGpuDriversNewLinesWithinBounds) {
  const FakeMachine fake;
  fake.Write("dev/kmsg", "3,1,10,-;amdgpu: from before");
  Machine machine = fake.Probe();
  std::ofstream log(fake.root() / "dev/kmsg", std::ios::app);
  log << "3,2,20,-;amdgpu 0000:85:00.0: amdgpu: [gfxhub0] no-retry page fault\n"
         " DEVICE=+pci:0000:85:00.0;amdgpu\n"
         "6,3,30,-;eth0: link up\n"
         "14,4,40,-;a program's word on amdgpu\n"
         "4,5,50,-,caller=T1;NVRM: Xid (PCI:0000:95:00): 31, \xff\n"
      << std::flush;
  EXPECT_THAT(machine.ReadAftermath().kernel_log(),
              ElementsAre("amdgpu 0000:85:00.0: amdgpu: [gfxhub0] no-retry page fault",
                          "NVRM: Xid (PCI:0000:95:00): 31, ?"));
  for (int i = 0; i < 200; ++i) log << "3,6,60,-;amdgpu: " << i << "\n";
  log.flush();
  const v1::Aftermath flooded = machine.ReadAftermath();
  ASSERT_THAT(flooded.kernel_log(), SizeIs(40));
  EXPECT_THAT(flooded.kernel_log(0), testing::HasSubstr("page fault"));
  EXPECT_EQ(flooded.kernel_log(39), "amdgpu: 199");
}

}  // namespace
}  // namespace hipvet::host
