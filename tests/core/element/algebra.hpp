// Vectors of values at points, for the tests of this folder.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <opflow/core/element/matrix.hpp>

namespace opflow {

using Vector = std::vector<double>;

inline Vector operator*(const Matrix& a, const Vector& v) {
  Matrix column(static_cast<int>(v.size()), 1);
  column.values = v;
  return (a * column).values;
}

inline double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The mean of the differences' magnitudes.
inline double distance(const Vector& a, const Vector& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b.at(i));
  return sum / static_cast<double>(a.size());
}

inline Vector gather(const Vector& values, const std::vector<int>& nodes) {
  Vector result(nodes.size());
  std::ranges::transform(nodes, result.begin(), [&](int node) { return values.at(node); });
  return result;
}

/// Values between -1 and 1 without a pattern.
inline Vector noise(int size, int seed = 0) {
  Vector values(size);
  for (int i = 0; i < size; ++i) values[i] = std::sin(1.0 + (i + seed) * (i + 3 * seed));
  return values;
}

}  // namespace opflow
