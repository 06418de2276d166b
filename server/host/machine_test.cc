// Who uses a GPU, and what the kernel logged.

#include "server/host/machine.h"

#include <fstream>
#include <optional>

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

// A worker with 1 GiB on a GPU whose driver lists only this container's processes.
class HiddenUsers : public Users {
 protected:
  HiddenUsers() {
    fake_.AddH100(0);
    fake_.EnterContainer();
    fake_.AddProcess(7, "hipvet-worker", 1);
    fake_.Write("nvml/display0", "0");
    fake_.Write("nvml/pids0", "7");
    fake_.Write("nvml/each_uses0", absl::StrCat(1 << 30));
    machine_.emplace(fake_.root(), "server/host/libnvidia-ml.so.1", v1::ProbeCommand::Start());
  }

  std::vector<std::string> LookAt(uint64_t used_mib, int looks) {
    fake_.Write("nvml/used0", absl::StrCat(used_mib << 20));
    while (--looks > 0) machine_->UsersDuringCases({});
    return Lines(machine_->UsersDuringCases({}));
  }

  std::optional<Machine> machine_;
};

TEST_F(HiddenUsers, MemoryThatStaysUnaccountedForIsAWorkload) {
  EXPECT_THAT(LookAt(1040, 10), IsEmpty());
  EXPECT_THAT(LookAt(1500, 3), IsEmpty());
  EXPECT_THAT(LookAt(1040, 1), IsEmpty());
  EXPECT_THAT(LookAt(1500, 3), IsEmpty());
  EXPECT_THAT(LookAt(1500, 1), ElementsAre("0000:85:00.0 0 a process outside this container"));
  EXPECT_THAT(LookAt(1040, 1), SizeIs(1));
}

TEST_F(HiddenUsers, OurManagedMemoryIsNone) {
  fake_.Write("proc/7/maps",
              "7e0000000000-7f0000000000 ---p 00000000 00:00 0 \n"
              "7f0000000000-7f0080000000 rw-s 7f0000000000 00:05 871    /dev/nvidia-uvm");
  EXPECT_THAT(LookAt(3 * 1024, 10), IsEmpty());
  EXPECT_THAT(LookAt(4 * 1024, 10), SizeIs(1));
}

TEST_F(HiddenUsers, NorIsOurMemoryThatTheDriverDoesNotChargeToUs) {
  fake_.AddProcess(8, "hipvet-worker", 1, /*flags=*/4);
  EXPECT_THAT(LookAt(9000, 10), IsEmpty());
  fake_.Remove("proc/8");
  fake_.Write("nvml/each_uses0", absl::StrCat(~uint64_t{0}));
  EXPECT_THAT(LookAt(9000, 10), IsEmpty());
  fake_.Remove("nvml/pids0");
  EXPECT_THAT(LookAt(9000, 10), IsEmpty());
}

TEST_F(Users, AGpuWhoseUsersCannotBeListedIsNotCalledIdle) {
  fake_.AddH100(0);
  fake_.Write("nvml/refusal0", "4");
  const auto unknown = [&] {
    const v1::GpuUsers users = fake_.Probe().UsersBeforeCases({});
    return users.gpus_size() == 1 && users.gpus(0).users().empty();
  };
  EXPECT_TRUE(unknown());

  fake_.Write("nvml/instances0", "2");
  EXPECT_THAT(fake_.Probe().UsersBeforeCases({}).gpus(), IsEmpty());
  fake_.AddProcess(kPid, "train", 1);
  fake_.Write("nvml/pids101", absl::StrCat(kPid));
  EXPECT_THAT(Lines(fake_.Probe().UsersBeforeCases({})), ElementsAre("0000:85:00.0 5000000 train"));

  fake_.Remove("nvml");
  EXPECT_TRUE(unknown());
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
