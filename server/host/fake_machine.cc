#include "server/host/fake_machine.h"

#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/verdict.h"

namespace hipvet::host {

FakeMachine::FakeMachine() {
  for (const char* variable : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                               "CUDA_VISIBLE_DEVICES", "KUBERNETES_SERVICE_HOST", "ENROOT_PID"}) {
    unsetenv(variable);
  }
  setenv("FAKE_NVML", (files_ / "nvml").c_str(), 1);
  Link("proc/self/ns/pid", "pid:[4026531836]");
  Write("proc/sys/kernel/random/boot_id", "5f0c6f0e-52a1-4c0f-9d57-0f3c1f6f8a11");
  Add({"0000:00:00.0", "0x1022", "0x14a4", "0x060000"});
  Add({"0000:02:00.0", "0x1a03", "0x2000", "0x030000", "ast"});
}

void FakeMachine::Write(const std::string& file, std::string_view line) const {
  // Not by TempDir::Write, which waits for the disk each time.
  std::filesystem::create_directories((root() / file).parent_path());
  std::ofstream(root() / file) << line << "\n";
}

void FakeMachine::Remove(const std::string& file) const {
  std::filesystem::remove_all(root() / file);
}

void FakeMachine::Link(const std::string& link, const std::string& target) const {
  Remove(link);
  std::filesystem::create_directories((root() / link).parent_path());
  std::filesystem::create_symlink(target, root() / link);
}

void FakeMachine::EnterContainer() const { Link("proc/self/ns/pid", "pid:[4026533001]"); }

std::string FakeMachine::Address(int index, int function) {
  return absl::StrFormat("0000:%x5:00.%d", index + 8, function);
}

std::string FakeMachine::Add(const PciDevice& device) const {
  const std::string folder = "sys/devices/pci0000:00/" + device.under + device.address + "/";
  Write(folder + "vendor", device.vendor);
  Write(folder + "device", device.device);
  Write(folder + "class", device.device_class);
  for (const std::string which : {"current", "max"}) {
    Write(absl::StrCat(folder, which, "_link_speed"), "32.0 GT/s PCIe");
    Write(absl::StrCat(folder, which, "_link_width"), "16");
  }
  if (!device.driver.empty()) Link(folder + "driver", "../bus/pci/drivers/" + device.driver);
  Link("sys/bus/pci/devices/" + device.address, files_ / folder);
  return folder;
}

std::string FakeMachine::AddMi300(int index, int partitions, const std::string& driver) {
  // A root port, then the switch in the GPU's package: 1022:1500 above 1002:1501.
  std::string under;
  for (const int port : {2, 3, 4}) {
    const std::string address = absl::StrFormat("0000:%x%d:00.0", index + 8, port);
    Add({address, port == 4 ? "0x1002" : "0x1022", absl::StrFormat("%#x", 0x14fd + port),
         "0x060400", "pcieport", under});
    absl::StrAppend(&under, address, "/");
  }
  const std::string folder = Add({Address(index), "0x1002", "0x74a1", "0x120000", driver, under});
  Write(folder + "iommu_group/type", "identity");
  if (driver != "amdgpu") return folder;
  Write("sys/module/amdgpu/version", "6.10.5");
  Write(folder + "product_name", "AMD Instinct MI300X OAM");
  Write(folder + "vbios_version", "113-M3000100-102");
  Write(folder + "fw_version/mec_fw_version", "0x000000a5");
  Write(folder + "fw_version/sdma_fw_version", "0x00000013");
  Write(folder + "fw_version/uvd_fw_version", "0x00000000");
  Write(folder + "current_compute_partition", partitions == 1 ? "SPX" : "CPX");
  Write(folder + "current_memory_partition", "NPS1");
  Write(folder + "xgmi_num_links", "00 01 01 01 01 01 01 01 ");
  Write(folder + "pcie_replay_count", "0");
  Write(folder + "ras/aca_umc", "ue: 0\nce: 0\nde: 0");
  Write(folder + "ras/gfx_err_count", "ue: 0\nce: 0");
  Write(folder + "ras/features", "feature mask: 0x3ffb");
  Write(folder + "ras/gpu_vram_bad_pages", "");
  Write(absl::StrCat(folder, "drm/renderD", 127 + kfd_nodes_, "/dev"), "226:128");
  for (int i = 0; i < partitions; ++i) AddKfdNode(((index + 8) << 4 | 5) << 8 | i, 90402);
  return folder;
}

void FakeMachine::AddKfdNode(int location, int target) {
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  Write(nodes + "0/properties", "cpu_cores_count 96\nsimd_count 0\nlocation_id 0\ndomain 0");
  Write(nodes + "0/gpu_id", "0");
  const int node = kfd_nodes_++;
  Write(absl::StrCat(nodes, node, "/gpu_id"), absl::StrCat(1000 + node));
  Write(absl::StrCat(nodes, node, "/properties"),
        absl::StrFormat("cpu_cores_count 0\nsimd_count 1216\ngfx_target_version %d\n"
                        "vendor_id 4098\nlocation_id %d\ndomain 0\ndrm_render_minor %d\n"
                        "unique_id 1234567890123456789%d",
                        target, location, 127 + node, node % 10));
  Write("dev/kfd", "");
  Write(absl::StrCat("dev/dri/renderD", 127 + node), "");
}

std::string FakeMachine::AddH100(int index) const {
  Write("sys/module/nvidia/version", "580.65.06");
  Write("proc/driver/nvidia/gpus/" + Address(index) + "/information",
        absl::StrCat("Model: \t\t NVIDIA H100\nIRQ:   \t\t 16\nDevice Minor: \t ", index,
                     "\nGPU Excluded:\t No"));
  for (const char* file : {"dev/nvidiactl", "dev/nvidia-uvm"}) Write(file, "");
  Write(absl::StrCat("dev/nvidia", index), "");
  Write("nvml/init", "0");
  Write("nvml/count", absl::StrCat(index + 1));
  return Add({Address(index), "0x10de", "0x2330", "0x030200", "nvidia"});
}

void FakeMachine::AddProcess(int pid, const std::string& name, int parent, int flags) const {
  Write(absl::StrCat("proc/", pid, "/stat"),
        absl::StrFormat("%d (%s) S %d 1 1 0 -1 %d 90 0", pid, name, parent, 0x400000 | flags));
}

Machine FakeMachine::Probe() const { return {root(), "server/host/libnvidia-ml.so.1", {}}; }

v1::Runtime RuntimeOf(v1::Platform platform, int gpus, int partitions) {
  v1::Runtime runtime;
  runtime.set_platform(platform);
  for (int ordinal = 0; ordinal < gpus * partitions; ++ordinal) {
    v1::Device& device = *runtime.add_devices();
    device.set_ordinal(ordinal);
    device.set_pci_address(FakeMachine::Address(ordinal / partitions, ordinal % partitions));
    device.set_model("as the runtime calls it");
  }
  return runtime;
}

std::vector<std::string> Lines(const Assessment& assessment) {
  std::vector<std::string> lines;
  lines.reserve(assessment.findings.size());
  for (const v1::Finding& finding : assessment.findings) {
    lines.push_back(
        absl::StrCat(Name(finding.verdict()), " ", finding.kind(), ": ", finding.message()));
  }
  return lines;
}

}  // namespace hipvet::host
