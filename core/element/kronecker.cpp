#include <opflow/core/element/kronecker.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include <opflow/core/element/reference_element.hpp>

namespace opflow {
namespace {

/// Relative to the largest entry. It allows for a matrix that is itself a product of several.
constexpr double kFactorTolerance = 1e-13;

Matrix kronecker_pair(const Matrix& fast, const Matrix& slow) {
  Matrix result(fast.rows * slow.rows, fast.columns * slow.columns);
  for (int i = 0; i < slow.rows; ++i)
    for (int j = 0; j < slow.columns; ++j)
      for (int row = 0; row < fast.rows && slow(i, j) != 0; ++row)
        for (int column = 0; column < fast.columns; ++column)
          if (fast(row, column) != 0)
            result(i * fast.rows + row, j * fast.columns + column) = fast(row, column) * slow(i, j);
  return result;
}

int product_of(const std::vector<int>& sizes) {
  return std::reduce(sizes.begin(), sizes.end(), 1, std::multiplies());
}

}  // namespace

Matrix kronecker(const std::vector<Matrix>& factors) {
  return std::accumulate(factors.begin(), factors.end(), Matrix(1, 1, 1), kronecker_pair);
}

std::optional<std::vector<Matrix>> kronecker_factors(const Matrix& matrix, const std::vector<int>& rows,
                                                     const std::vector<int>& columns) {
  if (matrix.values.empty() || rows.empty() || rows.size() != columns.size() ||
      product_of(rows) != matrix.rows || product_of(columns) != matrix.columns)
    return std::nullopt;
  const auto largest = std::ranges::max_element(matrix.values, {}, [](double x) { return std::abs(x); });
  const int position = static_cast<int>(largest - matrix.values.begin());
  const int row = position / matrix.columns, column = position % matrix.columns;
  const double pivot = *largest;

  // The entries that differ from the largest along one axis alone are that axis' factor, up to a scale.
  std::vector<Matrix> factors;
  bool scale_is_placed = false;
  for (int axis = 0, row_step = 1, column_step = 1; axis < std::ssize(rows); ++axis) {
    const int own_row = row / row_step % rows[axis], own_column = column / column_step % columns[axis];
    Matrix slice(rows[axis], columns[axis]);
    for (int i = 0; i < slice.rows; ++i)
      for (int j = 0; j < slice.columns; ++j)
        slice(i, j) = matrix(row + (i - own_row) * row_step, column + (j - own_column) * column_step);
    row_step *= slice.rows;
    column_step *= slice.columns;

    Matrix unit = slice;
    for (double& entry : unit.values) entry = entry == 0 ? 0 : entry / pivot;
    if (const Matrix identity = identity_matrix(slice.rows); nearly_equal(unit, identity, kFactorTolerance))
      factors.push_back(identity);
    else
      factors.push_back(std::exchange(scale_is_placed, true) ? unit : slice);
  }
  if (!scale_is_placed) factors[0] = diagonal_matrix(std::vector(rows[0], pivot));
  if (!nearly_equal(kronecker(factors), matrix, kFactorTolerance * std::abs(pivot))) return std::nullopt;
  return factors;
}

std::vector<int> nodes_by_axis(const ReferenceElement& element) {
  const int length = element.order + 1;
  if (element.shape == ElementShape::prism()) return {element.nodes / length, length};
  return std::vector(element.shape.is_tensor() ? element.dimension : 0, length);
}

int axis_of_face(const ReferenceElement& element, int face) {
  return face / (element.shape.is_tensor() ? 2 : 3);
}

}  // namespace opflow
