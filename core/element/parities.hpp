// Even-odd decomposition. A shape has one or two symmetries that commute and are their own inverses, such as
// a tetrahedron's half turns. Values split into parts that are even or odd under each, and a matrix that
// respects the symmetries takes each part to one other. So it has a half or a quarter of the entries.
#pragma once

#include <opflow/core/element/shape.hpp>

namespace opflow {

/// The sums and differences of values at points that are images of each other.
struct ParityBasis {
  /// One, two or four points each. A butterfly() puts the sums and differences in their places.
  std::vector<std::vector<int>> orbits;
  /// By point: bit k tells whether what takes its place is odd under the k-th symmetry.
  std::vector<int> parities;
};

/// Points that have no image, as those that are NaN, stay by themselves.
ParityBasis parity_basis(ElementShape shape, const Matrix& points);

/// The Walsh-Hadamard transform of an orbit's values. Done twice, it multiplies by their number.
template <class Value>
void butterfly(std::vector<Value>& values, const auto& add, const auto& subtract) {
  for (std::size_t bit = 1; bit < values.size(); bit *= 2)
    for (std::size_t i = 0; i < values.size(); ++i)
      if ((i & bit) == 0) {
        const Value first = values[i];
        values[i] = add(first, values[i | bit]);
        values[i | bit] = subtract(first, values[i | bit]);
      }
}

/// The matrix that does the same between butterflies on its operand and on its product. Blocks that hold
/// only rounding errors are zero.
Matrix between_butterflies(const Matrix& matrix, const ParityBasis& rows, const ParityBasis& columns);

/// Matrices that add up to this one, each of which changes all parities in one way.
std::vector<Matrix> parity_parts(const Matrix& matrix, const ParityBasis& rows, const ParityBasis& columns);

/// The factor that takes `unit` to `matrix` up to rounding, if there is one.
std::optional<double> multiple_of(const Matrix& matrix, const Matrix& unit);

}  // namespace opflow
