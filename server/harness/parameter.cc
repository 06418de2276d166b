#include "server/harness/parameter.h"

namespace hipvet {

Choice<size_t> Size(size_t size, Suite suite) {
  size_t number = size;
  std::string unit;
  for (const char* larger : {"K", "M", "G"}) {
    if (number == 0 || number % 1024 != 0) break;
    number /= 1024;
    unit = larger;
  }
  return {std::to_string(number) + unit, size, suite};
}

}  // namespace hipvet
