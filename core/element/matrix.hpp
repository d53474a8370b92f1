#pragma once

#include <cstddef>
#include <vector>

namespace opflow {

/// A small dense matrix, row by row. It keeps Eigen out of the headers.
struct Matrix {
  int rows = 0;
  int columns = 0;
  std::vector<double> values;

  Matrix() = default;
  Matrix(int rows, int columns, double each = 0)
      : rows(rows), columns(columns), values(static_cast<std::size_t>(rows) * columns, each) {}

  double& operator()(int row, int column) { return values[row * columns + column]; }
  double operator()(int row, int column) const { return values[row * columns + column]; }
  bool operator==(const Matrix&) const = default;
};

/// Whether they have one size, and no entries differ by more than the tolerance.
bool nearly_equal(const Matrix& a, const Matrix& b, double tolerance);
Matrix diagonal_matrix(const std::vector<double>& entries);
Matrix identity_matrix(int size);
/// With zeros below and to the right, up to this size.
Matrix padded(const Matrix& a, int rows, int columns);
Matrix operator*(const Matrix& a, const Matrix& b);
Matrix transposed(const Matrix& a);
/// diag(factors) * a
Matrix scale_rows(const std::vector<double>& factors, Matrix a);
/// inverse(a) * b, for a symmetric and positive definite a.
Matrix solve_positive(Matrix a, Matrix b);

}  // namespace opflow
