// What passes may know of an operation without naming it. Functions, the nodes of expressions and the values
// of kernels each have a table, with a row for each operation.
#pragma once

#include <cstdint>

namespace opflow {

/// In which operands the result is linear.
enum class Linearity : std::uint8_t {
  Joint,    ///< In all together, as a sum is.
  InEach,   ///< In each while the others are constant, as a product is.
  InFirst,  ///< In the first while the others are constant, as a quotient is.
  InRest,   ///< In all but the first together while that is constant, as a choice is.
  Nonlinear,
};

/// Where the result at a point reads its operands.
enum class Locality : std::uint8_t {
  SamePoint,
  OtherPoint,  ///< At one point of the same element, as a face reads a node.
  Element,     ///< At all points of the same element.
  Neighbour,   ///< In the element across a face.
  Global,      ///< Anywhere.
};

/// What a device spends on a result.
enum class Effort : std::uint8_t {
  Free,   ///< It reads or converts a value.
  Cheap,  ///< About a multiplication.
  Slow,   ///< Many times that.
};

}  // namespace opflow
