#ifndef HIPVET_SERVER_HOST_PCI_ADDRESS_H_
#define HIPVET_SERVER_HOST_PCI_ADDRESS_H_

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

namespace hipvet::host {

// The address with its function number zeroed.
inline std::string FirstFunction(std::string_view address) {
  return std::string(address.substr(0, address.rfind('.'))) + ".0";
}

// The element of `gpus` that is the device at `address`, or null. AMD gives a GPU's partitions its
// own address with their index as the function, so the first function stands in for an absent one.
template <typename Gpus, typename AddressOf>
auto* FindPhysical(Gpus& gpus, std::string_view address, AddressOf address_of) {
  auto found = std::ranges::find(gpus, address, address_of);
  if (found == gpus.end()) found = std::ranges::find(gpus, FirstFunction(address), address_of);
  return found == gpus.end() ? nullptr : &*found;
}

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_PCI_ADDRESS_H_
