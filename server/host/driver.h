#ifndef HIPVET_SERVER_HOST_DRIVER_H_
#define HIPVET_SERVER_HOST_DRIVER_H_

#include <compare>
#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "hipvet/v1/probe.pb.h"
#include "server/host/sysfs.h"

namespace hipvet::host {

// A process that holds memory or queues on a GPU.
struct Holder {
  // The adapter's PCI address.
  std::string gpu;
  // As the driver gives it.
  uint32_t pid = 0;

  auto operator<=>(const Holder&) const = default;
};

// What a vendor's kernel driver knows. Calls for different adapters may run side by side.
class Driver {
 public:
  virtual ~Driver() = default;

  // Adds the driver's own facts, and says which adapters it serves. It is called once, first.
  virtual void Enumerate(v1::HostFacts& facts) = 0;

  // Adds what is slower to read, error counters aside.
  virtual void Describe(v1::Adapter& adapter) = 0;

  // Each call counts over the same sources, or leaves the count unknown.
  virtual v1::ErrorCounters ReadErrors(const std::string& gpu) = 0;

  virtual std::set<Holder> ReadHolders(const std::set<std::string>& gpus) = 0;

  // Whether ReadHolders can tell at all.
  virtual bool ListsHolders(const std::string& gpu) = 0;

  // The bytes in use that no holder is charged with. Zero if unknown.
  virtual uint64_t ReadUnlistedMemory(const std::string& gpu) = 0;
};

std::unique_ptr<Driver> NewAmdDriver(const Path& root);

// `nvml` is the library to load.
std::unique_ptr<Driver> NewNvidiaDriver(const Path& root, const std::string& nvml);

}  // namespace hipvet::host

#endif  // HIPVET_SERVER_HOST_DRIVER_H_
