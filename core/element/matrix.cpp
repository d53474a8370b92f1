#include <opflow/core/element/matrix.hpp>

#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>

namespace opflow {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<RowMajor> view(Matrix& a) { return {a.values.data(), a.rows, a.columns}; }
Eigen::Map<const RowMajor> view(const Matrix& a) { return {a.values.data(), a.rows, a.columns}; }

}  // namespace

bool nearly_equal(const Matrix& a, const Matrix& b, double tolerance) {
  return a.columns == b.columns && std::ranges::equal(a.values, b.values, [&](double x, double y) {
           return std::abs(x - y) <= tolerance;
         });
}

Matrix diagonal_matrix(const std::vector<double>& entries) {
  const int size = static_cast<int>(entries.size());
  Matrix result(size, size);
  for (int i = 0; i < size; ++i) result(i, i) = entries[i];
  return result;
}

Matrix identity_matrix(int size) { return diagonal_matrix(std::vector(size, 1.0)); }

Matrix padded(const Matrix& a, int rows, int columns) {
  Matrix result(rows, columns);
  for (int row = 0; row < a.rows; ++row)
    for (int column = 0; column < a.columns; ++column) result(row, column) = a(row, column);
  return result;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows, b.columns);
  view(product).noalias() = view(a) * view(b);
  return product;
}

Matrix transposed(const Matrix& a) {
  Matrix result(a.columns, a.rows);
  view(result) = view(a).transpose();
  return result;
}

Matrix scale_rows(const std::vector<double>& factors, Matrix a) {
  for (int row = 0; row < a.rows; ++row) view(a).row(row) *= factors[row];
  return a;
}

Matrix solve_positive(Matrix a, Matrix b) {
  view(a).llt().solveInPlace(view(b));
  return b;
}

}  // namespace opflow
