#pragma once

#include <array>
#include <cstring>
#include <map>

#include <opflow/kernels/array.hpp>

namespace opflow {

/// An argument of a kernel: an array, or a number that is passed by value.
class Operand {
 public:
  Operand(Array array) : dtype_(array.dtype()), array_(std::move(array)) {}
  template <ArrayEntry T>
  Operand(T number) : dtype_(dtype_of<T>()) {
    std::memcpy(number_.data(), &number, sizeof(T));
  }

  DType dtype() const { return dtype_; }
  /// Empty for a number.
  const std::optional<Array>& array() const { return array_; }
  /// The number, as an array of its dtype would hold it.
  const void* number() const { return number_.data(); }

 private:
  DType dtype_;
  std::optional<Array> array_;
  alignas(double) std::array<std::byte, 16> number_{};
};

using Operands = std::map<std::string, Operand>;

}  // namespace opflow
