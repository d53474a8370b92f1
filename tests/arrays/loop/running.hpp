// Arrays and devices for the tests of loop kernels.
#pragma once

#include <opflow/arrays/calling_impl.hpp>
#include <opflow/arrays/loop_kernel.hpp>
#include <opflow/core/base/error.hpp>

#include "arrays/setups.hpp"

namespace opflow::test {

using enum LoopTag;
using Reals = std::vector<double>;

inline Device host() { return Device::find("host"); }

/// For the tests in which the device is not the point: the host, unless OPFLOW_DEVICE names one.
inline Device usual() { return std::getenv("OPFLOW_DEVICE") ? Device::preferred() : host(); }

template <class T = double>
Array array_of(const std::vector<T>& values, const Array::Extents& extents = {-1},
               const Device& device = usual()) {
  return Array(values, device).reshape(extents);
}

/// Small whole numbers, whose sums and products are exact in any order.
inline Reals small_numbers(std::int64_t count, unsigned seed = 1) {
  return whole_numbers<double>(count, -9, 9, seed);
}

/// 0, 1, 2, and so on.
inline Array ramp(const Array::Extents& extents, const Device& device = usual()) {
  return array_of(
      counting<double>(std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies())),
      extents, device);
}

/// The values of one result.
inline Reals run(const LoopKernel& kernel, const Operands& arguments, const std::string& result = "b") {
  const bool has_array =
      std::ranges::any_of(arguments, [](const auto& each) { return each.second.impl().array.has_value(); });
  return kernel(arguments, has_array ? std::nullopt : std::optional(usual()))[result]
      .copy(DType::Float64)
      .values<double>();
}

inline LoopKernel over_i(std::string_view statements, const LoopKernel::Callees& callees = {}) {
  return {"{[i]: 0 <= i < n}", statements, callees};
}

inline int occurrences(const std::string& text, const std::string& word) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) ++count;
  return count;
}

}  // namespace opflow::test
