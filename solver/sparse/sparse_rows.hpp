// What the host does with sparse matrices. One without values is a *pattern*, whose entries are all 1.
#pragma once

#include <span>

#include <opflow/solver/sparse/sparse_matrix.hpp>

namespace opflow {

inline std::span<const std::int64_t> columns_in(const SparseMatrix& matrix, std::int64_t row) {
  return std::span(matrix.column_indices)
      .subspan(matrix.row_starts[row], matrix.row_starts[row + 1] - matrix.row_starts[row]);
}

inline std::complex<double> entry_of(const SparseMatrix& matrix, std::int64_t k) {
  return matrix.is_complex ? std::complex(matrix.values[2 * k], matrix.values[2 * k + 1]) : matrix.values[k];
}

/// To the row that is being written.
inline void append(SparseMatrix& matrix, std::int64_t column, std::complex<double> value) {
  matrix.column_indices.push_back(column);
  matrix.values.push_back(value.real());
  if (matrix.is_complex) matrix.values.push_back(value.imag());
}

inline void end_row(SparseMatrix& matrix) {
  matrix.row_starts.push_back(std::ssize(matrix.column_indices));
  ++matrix.rows;
}

/// The pattern whose row i picks entry picked[i] of a vector.
SparseMatrix selection(std::vector<std::int64_t> picked, std::int64_t columns);

SparseMatrix transposed(const SparseMatrix& matrix);

/// A real matrix or a pattern, applied to each of so many interleaved vectors.
SparseMatrix for_each_entry(const SparseMatrix& matrix, int entries);

/// The unknowns are so many interleaved entries, and all of the diagonal is stored. Where a constant in one
/// entry changes no row by more than `rounding`, this doubles one diagonal value. The matrix is then regular,
/// and still solves each equation that had a solution.
void pin_free_levels(SparseMatrix& matrix, int entries, double rounding);

}  // namespace opflow
