#ifndef HIPVET_SERVER_HOST_PCI_ADDRESS_H_
#define HIPVET_SERVER_HOST_PCI_ADDRESS_H_

#include <algorithm>
#include <string>
#include <string_view>

#include "hipvet/v1/probe.pb.h"

namespace hipvet::host {

inline std::string_view AddressOf(const v1::Gpu& gpu) { return gpu.pci_address(); }
inline std::string_view AddressOf(const v1::Adapter& adapter) { return AddressOf(adapter.gpu()); }

// The address with its function number zeroed.
inline std::string FirstFunction(std::string_view address) {
  return std::string(address.substr(0, address.rfind('.'))) + ".0";
}

// The element of `gpus` that is the device at `address`, or null. AMD gives a GPU's partitions its
// own address with their index as the function, so the first function stands in for an absent one.
template <typename Gpus>
auto* FindPhysical(Gpus& gpus, std::string_view address) {
  const auto find = [&](std::string_view wanted) {
    return std::find_if(gpus.begin(), gpus.end(),
                        [&](const auto& gpu) { return AddressOf(gpu) == wanted; });
  };
  auto found = find(address);
  if (found == gpus.end()) found = find(FirstFunction(address));
  return found == gpus.end() ? nullptr : &*found;
}

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_PCI_ADDRESS_H_
