// Faults in selecting and describing devices.
#include <cstdlib>
#include <thread>

#include "server/hip/faults/intercept.h"
#include "server/hip/faults/ledger.h"

namespace hipvet::faults {
namespace {

int Count() {
  int count = 0;
  real.hipGetDeviceCount(&count);
  return count;
}

FAULT("set_device_accepts_count", "hipSetDevice accepts the ordinal after the last.") {
  api.hipSetDevice = [](int device) {
    return Fires(device == Count()) ? hipSuccess : real.hipSetDevice(device);
  };
}

FAULT("new_thread_has_no_device", "hipGetDevice gives -1 on a thread that has selected nothing.") {
  thread_local bool selected = false;
  api.hipSetDevice = [](int device) {
    selected = true;
    return real.hipSetDevice(device);
  };
  api.hipGetDevice = [](int* device) {
    const hipError_t error = real.hipGetDevice(device);
    if (Fires(error == hipSuccess && !selected)) *device = -1;
    return error;
  };
}

FAULT("device_shared_by_threads", "hipGetDevice gives the device that any thread selected last.",
      .gpus = 2) {
  static std::atomic<int> latest = 0;
  api.hipSetDevice = [](int device) {
    const hipError_t error = real.hipSetDevice(device);
    if (error == hipSuccess) latest = device;
    return error;
  };
  api.hipSetValidDevices = [](int* devices, int count) {
    const hipError_t error = real.hipSetValidDevices(devices, count);
    if (error == hipSuccess && count > 0) latest = devices[0];
    return error;
  };
  api.hipGetDevice = [](int* device) {
    const hipError_t error = real.hipGetDevice(device);
    if (Fires(error == hipSuccess && *device != latest)) *device = latest;
    return error;
  };
}

FAULT("small_allocations_on_first_gpu",
      "Allocations of a page come from GPU 0, whichever is current.", .gpus = 2) {
  api.hipMalloc = [](void** pointer, size_t bytes) {
    if (!Fires(bytes == 4096 && CurrentDevice() != 0)) return real.hipMalloc(pointer, bytes);
    hipError_t error = hipSuccess;
    std::thread([&] { error = real.hipMalloc(pointer, bytes); }).join();
    return error;
  };
}

FAULT("valid_devices_unchecked", "hipSetValidDevices accepts a negative length.",
      .hidden_by = Without(Capability::kValidDevices)) {
  api.hipSetValidDevices = [](int* devices, int count) {
    return Fires(count < 0) ? hipSuccess : real.hipSetValidDevices(devices, count);
  };
}

FAULT("valid_devices_takes_last", "hipSetValidDevices selects the last device of its list.",
      .gpus = 2, .hidden_by = Without(Capability::kValidDevices)) {
  api.hipSetValidDevices = [](int* devices, int count) {
    const hipError_t error = real.hipSetValidDevices(devices, count);
    return Fires(error == hipSuccess && count > 1) ? real.hipSetValidDevices(devices + count - 1, 1)
                                                   : error;
  };
}

FAULT("valid_devices_empty_list_read",
      "hipSetValidDevices reads one device from a list of length 0.", .gpus = 2,
      .hidden_by = Without(Capability::kValidDevices)) {
  api.hipSetValidDevices = [](int* devices, int count) {
    return real.hipSetValidDevices(devices, Fires(count == 0 && devices != nullptr) ? 1 : count);
  };
}

FAULT("valid_devices_sets_device", "hipSetValidDevices overrides hipSetDevice.", .gpus = 2,
      .hidden_by = Without(Capability::kValidDevices)) {
  api.hipSetValidDevices = [](int* devices, int count) {
    const hipError_t error = real.hipSetValidDevices(devices, count);
    return Fires(error == hipSuccess && count > 0) ? real.hipSetDevice(devices[0]) : error;
  };
}

FAULT("valid_devices_only_once", "hipSetValidDevices does nothing after a thread's first use.",
      .gpus = 2, .hidden_by = Without(Capability::kValidDevicesAgain)) {
  thread_local bool used = false;
  api.hipSetValidDevices = [](int* devices, int count) {
    if (Fires(used && count == 1 && devices != nullptr && devices[0] >= 0 && devices[0] < Count()))
      return hipSuccess;
    const hipError_t error = real.hipSetValidDevices(devices, count);
    used = used || (error == hipSuccess && count > 0);
    return error;
  };
}

FAULT("attribute_of_half_wave", "hipDeviceGetAttribute gives half the wave size.") {
  api.hipDeviceGetAttribute = [](int* value, hipDeviceAttribute_t attribute, int device) {
    const hipError_t error = real.hipDeviceGetAttribute(value, attribute, device);
    if (Fires(error == hipSuccess && attribute == hipDeviceAttributeWarpSize)) *value /= 2;
    return error;
  };
}

FAULT("uuid_truncated", "hipDeviceGetUuid leaves out the last byte.") {
  api.hipDeviceGetUuid = [](hipUUID* uuid, hipDevice_t device) {
    const hipError_t error = real.hipDeviceGetUuid(uuid, device);
    if (Fires(error == hipSuccess && uuid->bytes[15] != 0)) uuid->bytes[15] = 0;
    return error;
  };
}

FAULT("pci_lookup_finds_first", "hipDeviceGetByPCIBusId always finds GPU 0.") {
  api.hipDeviceGetByPCIBusId = [](int* device, const char* /*address*/) {
    Fires();
    *device = 0;
    return hipSuccess;
  };
}

FAULT("choose_device_past_end", "hipChooseDevice gives the ordinal after the last.") {
  api.hipChooseDeviceR0600 = [](int* device, const hipDeviceProp_tR0600* wanted) {
    const hipError_t error = real.hipChooseDeviceR0600(device, wanted);
    if (Fires(error == hipSuccess)) *device = Count();
    return error;
  };
}

FAULT("own_peer", "hipDeviceCanAccessPeer says that a device is its own peer.") {
  api.hipDeviceCanAccessPeer = [](int* can, int device, int peer) {
    const hipError_t error = real.hipDeviceCanAccessPeer(can, device, peer);
    if (Fires(error == hipSuccess && device == peer)) *can = 1;
    return error;
  };
}

FAULT("peer_enabled_twice", "Enabling peer access a second time reports success.", .gpus = 2,
      .hidden_by = kNoPeerAccess) {
  api.hipDeviceEnablePeerAccess = [](auto... arguments) {
    const hipError_t error = real.hipDeviceEnablePeerAccess(arguments...);
    return Fires(error == hipErrorPeerAccessAlreadyEnabled) ? hipSuccess : error;
  };
}

FAULT("peek_clears_error", "hipPeekAtLastError clears the error.") {
  api.hipPeekAtLastError = [] {
    Fires();
    return real.hipGetLastError();
  };
}

FAULT("success_clears_error", "A successful hipStreamSynchronize clears the last error.",
      .hidden_by = Without(Capability::kLastErrorStays)) {
  api.hipStreamSynchronize = [](hipStream_t stream) {
    const hipError_t error = real.hipStreamSynchronize(stream);
    if (error == hipSuccess) Fires(real.hipGetLastError() != hipSuccess);
    return error;
  };
}

FAULT("masks_hide_everything", "A process whose visibility variable names one GPU sees none.",
      .needs_standard = true) {
  api.hipGetDeviceCount = [](int* count) {
    for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
      const char* mask = std::getenv(variable);
      if (Fires(mask != nullptr && std::string_view(mask).size() == 1)) return hipErrorNoDevice;
    }
    return real.hipGetDeviceCount(count);
  };
}

// A thread's default device is the one that it last gave to hipSetDevice.
FAULT("stream_destroy_switches_device",
      "Destroying another device's stream leaves that device current.", .gpus = 2) {
  api.hipStreamDestroy = [](hipStream_t stream) {
    hipDevice_t owner = 0;
    const bool foreign = IsLive(stream) && real.hipStreamGetDevice(stream, &owner) == hipSuccess &&
                         owner != CurrentDevice();
    const hipError_t error = real.hipStreamDestroy(stream);
    if (Fires(error == hipSuccess && foreign)) real.hipSetDevice(owner);
    return error;
  };
}

// Peer access is enabled and disabled from the current device to the peer, one way at a time.
FAULT("peer_disable_forgets_both_directions",
      "Disabling peer access also marks the opposite direction as not enabled.", .gpus = 2,
      .hidden_by = kNoPeerAccess) {
  // By accessor and peer: false once forgotten. The mapping stays, so that no kernel faults.
  static Ledger<std::pair<int, int>, bool> links;
  api.hipDeviceEnablePeerAccess = [](int peer, unsigned flags) {
    const std::pair<int, int> link(CurrentDevice(), peer);
    const hipError_t error = Fires(flags == 0 && !links.Get(link).value_or(true))
                                 ? hipSuccess
                                 : real.hipDeviceEnablePeerAccess(peer, flags);
    if (error == hipSuccess) links.Put(link, true);
    return error;
  };
  api.hipDeviceDisablePeerAccess = [](int peer) {
    const int current = CurrentDevice();
    const bool forgotten = !links.Take({current, peer}).value_or(true);
    const hipError_t error = real.hipDeviceDisablePeerAccess(peer);
    if (error != hipSuccess) return error;
    if (Fires(forgotten)) return hipErrorPeerAccessNotEnabled;
    if (links.Get({peer, current})) links.Put({peer, current}, false);
    return error;
  };
}

// hipGetLastError and hipPeekAtLastError return the last error of the calling thread.
FAULT("peeked_error_hides_later_error",
      "An error that was peeked at is reported in place of later ones, until it is taken.") {
  static thread_local hipError_t peeked = hipSuccess;
  api.hipPeekAtLastError = [] {
    const hipError_t error = real.hipPeekAtLastError();
    if (!Fires(error != hipSuccess && peeked != hipSuccess && peeked != error)) peeked = error;
    return peeked;
  };
  api.hipGetLastError = [] {
    const hipError_t error = real.hipGetLastError();
    const hipError_t stale = std::exchange(peeked, hipSuccess);
    return Fires(error != hipSuccess && stale != hipSuccess && stale != error) ? stale : error;
  };
}

}  // namespace
}  // namespace hipvet::faults
