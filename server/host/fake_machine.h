#ifndef HIPVET_SERVER_HOST_FAKE_MACHINE_H_
#define HIPVET_SERVER_HOST_FAKE_MACHINE_H_

#include <string>
#include <string_view>
#include <vector>

#include "server/host/assessment.h"
#include "server/host/machine.h"
#include "tests/support/temp_dir.h"

namespace hipvet::host {

// /sys, /proc and /dev in a folder, with files in the formats that Linux 6.12 gives them.
class FakeMachine {
 public:
  struct PciDevice {
    std::string address;
    std::string vendor;
    std::string device;
    std::string device_class;
    std::string driver;
    // The bridges above it, as `ADDRESS/ADDRESS/`.
    std::string under;
  };

  // A machine with a host bridge and a management controller's VGA, but no GPU.
  FakeMachine();

  const Path& root() const { return files_.path(); }
  void Write(const std::string& file, std::string_view line) const;
  void Remove(const std::string& file) const;
  void Link(const std::string& link, const std::string& target) const;
  void EnterContainer() const;

  // Each returns the device's folder.
  std::string Add(const PciDevice& device) const;
  std::string AddMi300(int index, int partitions = 1, const std::string& driver = "amdgpu");
  std::string AddH100(int index) const;

  void AddKfdNode(int location, int target);
  void AddProcess(int pid, const std::string& name, int parent, int flags = 0) const;

  Machine Probe() const;

  // The address of GPU `index`, or of one of its partitions.
  static std::string Address(int index, int function = 0);

 private:
  test::TempDir files_;
  int kfd_nodes_ = 1;
};

// A runtime that shows the first `gpus` GPUs.
v1::Runtime RuntimeOf(v1::Platform platform, int gpus, int partitions = 1);

// A line a finding: `VERDICT KIND: MESSAGE`.
std::vector<std::string> Lines(const Assessment& assessment);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_FAKE_MACHINE_H_
