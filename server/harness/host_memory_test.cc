#include "server/harness/host_memory.h"

#include "gtest/gtest.h"
#include "tests/support/temp_dir.h"

namespace hipvet {
namespace {

class HostMemory : public testing::Test {
 protected:
  HostMemory() {
    root.Write("proc/meminfo", "MemTotal: 900 kB\nMemFree: 10 kB\nMemAvailable: 800 kB\n");
  }
  test::TempDir root;
};

TEST_F(HostMemory, WithoutALimitIsWhatTheKernelSaysIsAvailable) {
  root.Write("proc/self/cgroup", "0::/a\n");
  root.Write("sys/fs/cgroup/a/memory.max", "max\n");
  EXPECT_EQ(AvailableHostBytes(root.path()), 800 * 1024);
}

TEST_F(HostMemory, TheTightestAncestorBindsAndCacheIsNotUse) {
  root.Write("proc/self/cgroup", "0::/slice/unit\n");
  root.Write("sys/fs/cgroup/slice/unit/memory.max", "9000\n");
  root.Write("sys/fs/cgroup/slice/memory.high", "5000\n");
  root.Write("sys/fs/cgroup/slice/memory.current", "4000\n");
  root.Write("sys/fs/cgroup/slice/memory.stat", "anon 1500\ninactive_file 2500\n");
  EXPECT_EQ(AvailableHostBytes(root.path()), 3500);
}

TEST_F(HostMemory, AVersionOneContainerSeesOnlyItsOwnFolder) {
  root.Write("proc/self/cgroup", "5:cpu:/x\n4:memory:/docker/abc\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  root.Write("sys/fs/cgroup/memory/memory.usage_in_bytes", "7100\n");
  EXPECT_EQ(AvailableHostBytes(root.path()), 0);
}

}  // namespace
}  // namespace hipvet
