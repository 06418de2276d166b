// The machine, and HIP's device and error calls.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <span>

#include "absl/base/no_destructor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "server/hip/simulated/machine.h"

namespace hipvet::simulated {
namespace {

thread_local int current_device = 0;
thread_local bool chose_device = false;
thread_local hipError_t last_error = hipSuccess;

// As in ROCm, a mask ends at its first entry that names no GPU.
void ApplyMask(const char* mask, std::vector<int>& slots) {
  if (mask == nullptr) return;
  std::vector<int> kept;
  for (const std::string_view entry : absl::StrSplit(mask, ',')) {
    size_t index = 0;
    if (!absl::SimpleAtoi(entry, &index) || index >= slots.size()) break;
    kept.push_back(slots[index]);
  }
  slots = kept;
}

int DeviceCount() { return TheMachine().slots.size(); }

// Four GPUs form two islands, so that tests meet pairs with and without peer access.
bool CanAccess(int device, int peer) {
  return device != peer && TheMachine().slots[device] / 2 == TheMachine().slots[peer] / 2;
}

hipDeviceProp_tR0600 Properties(int device) {
  const Machine& machine = TheMachine();
  const int slot = machine.slots[device];
  hipDeviceProp_tR0600 properties = {.name = "Simulated GPU",
                                     .totalGlobalMem = kDeviceMemoryBytes,
                                     .sharedMemPerBlock = kSharedMemoryBytes,
                                     .regsPerBlock = 65536,
                                     .warpSize = machine.wave_size,
                                     .maxThreadsPerBlock = 1024,
                                     .maxThreadsDim = {1024, 1024, 1024},
                                     .maxGridSize = {INT32_MAX, 65535, 65535},
                                     .major = 9,
                                     .minor = 4,
                                     .multiProcessorCount = kMultiprocessors,
                                     .canMapHostMemory = 1,
                                     .pciBusID = slot + 1,
                                     .pciDomainID = 0xffff,
                                     .memoryBusWidth = 64,
                                     .l2CacheSize = 1 << 20,
                                     .maxThreadsPerMultiProcessor = kThreadsPerMultiprocessor,
                                     .managedMemory = 1,
                                     .cooperativeLaunch = 1,
                                     .memoryPoolsSupported = 1,
                                     .gcnArchName = "simulated"};
  absl::StrFormat("%016x", slot + 1).copy(properties.uuid.bytes, sizeof properties.uuid.bytes);
  return properties;
}

std::string PciAddress(int device) {
  return absl::StrFormat("ffff:%02x:00.0", Properties(device).pciBusID);
}

template <typename T, typename Read>
hipError_t AnswerAbout(int device, T* out, Read read) {
  return IsDevice(device) ? Answer(out, read(Properties(device))) : Return(hipErrorInvalidDevice);
}

hipError_t AnswerText(char* out, int size, const std::string& text) {
  if (out == nullptr || size <= 0) return Return(hipErrorInvalidValue);
  std::snprintf(out, size, "%s", text.c_str());
  return Return();
}

}  // namespace

Machine& TheMachine() {
  static absl::NoDestructor<Machine> machine;
  return *machine;
}

bool IsDevice(int ordinal) { return ordinal >= 0 && ordinal < DeviceCount(); }
int CurrentDevice() { return current_device; }

bool Acts(Defect defect) {
  if (TheMachine().defect != defect) return false;
  TheMachine().on_defect();
  return true;
}

hipError_t Return(hipError_t error) {
  const bool real_error = error != hipSuccess && error != hipErrorNotReady;
  if (real_error || TheMachine().version < HipVersion(7, 0)) last_error = error;
  return error;
}

extern "C" {

void hipvetSimulate(int gpus, int version, int wave_size) {
  Machine& machine = TheMachine();
  machine.version = version;
  machine.wave_size = wave_size;
  machine.slots.resize(gpus);
  std::iota(machine.slots.begin(), machine.slots.end(), 0);
  ApplyMask(std::getenv("ROCR_VISIBLE_DEVICES"), machine.slots);
  const char* own = std::getenv("HIP_VISIBLE_DEVICES");
  ApplyMask(own != nullptr ? own : std::getenv("CUDA_VISIBLE_DEVICES"), machine.slots);
}

void hipvetSimulateDefect(int defect, void (*on_defect)()) {
  TheMachine().defect = static_cast<Defect>(defect);
  TheMachine().on_defect = on_defect;
}

const char* hipGetErrorName(hipError_t error) {
#define HIPVET_NAME(name, value) \
  if (error == (name)) return #name;
  HIPVET_HIP_ERRORS(HIPVET_NAME)
#undef HIPVET_NAME
  return "hipErrorUnknown";
}

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipPeekAtLastError() { return last_error; }
hipError_t hipInit(unsigned flags) {
  return Return(flags == 0 ? hipSuccess : hipErrorInvalidValue);
}
hipError_t hipRuntimeGetVersion(int* version) { return Answer(version, TheMachine().version); }
hipError_t hipGetDevice(int* device) { return Answer(device, current_device); }

hipError_t hipGetDeviceCount(int* count) {
  return DeviceCount() > 0 ? Answer(count, DeviceCount()) : Return(hipErrorNoDevice);
}

hipError_t hipSetDevice(int device) {
  chose_device = true;
  if (!IsDevice(device)) return Return(hipErrorInvalidDevice);
  current_device = device;
  return Return();
}

hipError_t hipSetValidDevices(int* devices, int count) {
  if (TheMachine().version < HipVersion(7, 1)) return Return(hipErrorNotSupported);
  if (count == 0) return Return();
  if (devices == nullptr || count < 0 || count > DeviceCount()) return Return(hipErrorInvalidValue);
  if (!std::ranges::all_of(std::span(devices, count), IsDevice))
    return Return(hipErrorInvalidDevice);
  if (!chose_device) current_device = devices[0];
  return Return();
}

hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  return IsDevice(ordinal) ? Answer(device, ordinal) : Return(hipErrorInvalidDevice);
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600* properties, int device) {
  return AnswerAbout(device, properties, [](const auto& all) { return all; });
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return AnswerAbout(device, bytes, [](const auto& all) { return all.totalGlobalMem; });
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device) {
  return AnswerAbout(device, uuid, [](const auto& all) { return all.uuid; });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
#define HIPVET_READ(name, number, property) \
  if (attribute == (name))                  \
    return AnswerAbout(device, value, [](const auto& all) { return all.property; });
  HIPVET_HIP_ATTRIBUTES(HIPVET_READ)
#undef HIPVET_READ
  return Return(hipErrorInvalidValue);
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return IsDevice(device) ? AnswerText(name, size, Properties(device).name)
                          : Return(hipErrorInvalidDevice);
}

hipError_t hipDeviceGetPCIBusId(char* address, int size, int device) {
  return IsDevice(device) ? AnswerText(address, size, PciAddress(device))
                          : Return(hipErrorInvalidDevice);
}

hipError_t hipDeviceGetByPCIBusId(int* device, const char* address) {
  for (int i = 0; address != nullptr && i < DeviceCount(); ++i) {
    if (PciAddress(i) == address) return Answer(device, i);
  }
  return Return(hipErrorInvalidValue);
}

hipError_t hipChooseDeviceR0600(int* device, const hipDeviceProp_tR0600* properties) {
  return properties != nullptr ? Answer(device, 0) : Return(hipErrorInvalidValue);
}

hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  if (!IsDevice(device) || !IsDevice(peer)) return Return(hipErrorInvalidDevice);
  return Answer(can, CanAccess(device, peer));
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  if (flags != 0) return Return(hipErrorInvalidValue);
  if (!IsDevice(peer) || !CanAccess(current_device, peer)) return Return(hipErrorInvalidDevice);
  const std::lock_guard lock(TheMachine().mutex);
  const bool added = TheMachine().peers_enabled.emplace(current_device, peer).second;
  return Return(added ? hipSuccess : hipErrorPeerAccessAlreadyEnabled);
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  if (!IsDevice(peer) || !CanAccess(current_device, peer)) return Return(hipErrorInvalidDevice);
  const std::lock_guard lock(TheMachine().mutex);
  const bool removed = TheMachine().peers_enabled.erase({current_device, peer}) > 0;
  return Return(removed ? hipSuccess : hipErrorPeerAccessNotEnabled);
}

}  // extern "C"
}  // namespace hipvet::simulated
