#ifndef HIPVET_SERVER_HOST_PCI_BUS_H_
#define HIPVET_SERVER_HOST_PCI_BUS_H_

#include <string_view>

#include "hipvet/v1/probe.pb.h"
#include "server/host/sysfs.h"

namespace hipvet::host {

// The folder of the device at `address`.
Path PciDevice(const Path& root, std::string_view address);

// Adds what the bus alone shows: `vendor`'s GPUs (both vendors' if unspecified), their links and
// the IOMMU's mode.
void ReadPciBus(const Path& root, v1::Platform vendor, v1::HostFacts& facts);

// The adapter that is or holds the device at `address`. It is added if the bus did not show it.
v1::Adapter& AdapterAt(std::string_view address, v1::Platform vendor, v1::HostFacts& facts);

// Whether it is a graphics card or chip, rather than an accelerator without outputs.
bool DrivesDisplays(const Path& device);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_PCI_BUS_H_
