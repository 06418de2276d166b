#ifndef HIPVET_COMMON_FILES_DESCRIPTOR_H_
#define HIPVET_COMMON_FILES_DESCRIPTOR_H_

#include <unistd.h>

#include <utility>

namespace hipvet {

// Owns a file descriptor, or none if it is negative.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (valid()) close(number_);
  }

  bool valid() const { return number_ >= 0; }
  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

}  // namespace hipvet

#endif  // HIPVET_COMMON_FILES_DESCRIPTOR_H_
