// A libnvidia-ml for tests. It answers from files of numbers in the folder $FAKE_NVML, where
// `pids0` lists GPU 0's processes and so on. Without its file a call is not supported.

#include <nvml.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace {

unsigned IndexOf(nvmlDevice_t device) { return reinterpret_cast<uintptr_t>(device) - 1; }

std::vector<uint64_t> Numbers(const std::string& name) {
  std::ifstream file(std::string(std::getenv("FAKE_NVML")) + "/" + name);
  return {std::istream_iterator<uint64_t>(file), {}};
}

template <typename T>
nvmlReturn_t Answer(const std::string& name, nvmlDevice_t device, T* answer, size_t which = 0) {
  const std::vector<uint64_t> numbers = Numbers(name + std::to_string(IndexOf(device)));
  if (which >= numbers.size()) return NVML_ERROR_NOT_SUPPORTED;
  *answer = static_cast<T>(numbers[which]);
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  const std::vector<uint64_t> code = Numbers("init");
  return code.empty() ? NVML_ERROR_DRIVER_NOT_LOADED : static_cast<nvmlReturn_t>(code[0]);
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::snprintf(version, length, "580.95.05");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = Numbers("count").at(0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = reinterpret_cast<nvmlDevice_t>(uintptr_t{index} + 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  *pci = {.bus = (IndexOf(device) + 8) << 4 | 5};
  std::snprintf(pci->busId, sizeof pci->busId, "00000000:%02X:00.0", pci->bus);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  std::snprintf(uuid, length, "GPU-%u", IndexOf(device));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t /*device*/, char* version, unsigned length) {
  std::snprintf(version, length, "96.00.99.00.01");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* mode, unsigned* /*pending*/) {
  return Answer("mig", device, mode);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  return Answer("instances", device, count);
}

// Instances answer as GPUs 100 and up.
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t /*device*/, unsigned index,
                                                 nvmlDevice_t* instance) {
  return nvmlDeviceGetHandleByIndex_v2(100 + index, instance);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned* width) {
  return Answer("width", device, width);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* up) {
  return Answer("links", device, up, link);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t /*counter*/,
                                         unsigned long long* count) {
  return Answer("ecc", device, count, type);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* /*corrected*/,
                                       unsigned* /*uncorrected*/, unsigned* pending,
                                       unsigned* /*failed*/) {
  return Answer("remap_pending", device, pending);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return Answer("used", device, &memory->used);
}

nvmlReturn_t nvmlDeviceGetDisplayActive(nvmlDevice_t device, nvmlEnableState_t* active) {
  return Answer("display", device, active);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* processes) {
  if (nvmlReturn_t refusal{}; Answer("refusal", device, &refusal) == NVML_SUCCESS) return refusal;
  unsigned long long each = 0;
  Answer("each_uses", device, &each);
  const std::vector<uint64_t> pids = Numbers("pids" + std::to_string(IndexOf(device)));
  const bool fits = pids.size() <= *count;
  *count = pids.size();
  if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (const uint64_t pid : pids) {
    *processes++ = {.pid = static_cast<unsigned>(pid), .usedGpuMemory = each};
  }
  return NVML_SUCCESS;
}
